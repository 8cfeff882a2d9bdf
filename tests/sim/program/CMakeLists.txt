find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

# The program that these tests run as a node. It links nothing of derail.
add_executable(guest guest/main.cpp)
derail_own_code(guest)
target_compile_options(guest PRIVATE -O0 -g -fno-sanitize=all)
target_link_options(guest PRIVATE -fno-sanitize=all)
target_link_libraries(guest PRIVATE Threads::Threads seccomp)

derail_test(program SOURCES counter_trap_test.cpp disk_test.cpp host_test.cpp law_test.cpp
  output_test.cpp warm_start_test.cpp world_test.cpp
  LIBRARIES derail::sim)
add_dependencies(program-tests guest)
target_compile_definitions(program-tests PRIVATE GUEST="$<TARGET_FILE:guest>")

add_test(NAME cli.Programs
  COMMAND ${CMAKE_COMMAND} -E env HAZARDS=$<TARGET_FILE:hazards> GUEST=$<TARGET_FILE:guest>
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli ${Python3_EXECUTABLE} -B -m unittest programs_test)
set_tests_properties(cli.Programs PROPERTIES LABELS quick)
