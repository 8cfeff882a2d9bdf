find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

# The programs that run as nodes. They link nothing of derail, and are the same in every build.
set(programs ${CMAKE_CURRENT_BINARY_DIR}/bin)
function(derail_test_program name)
  add_executable(${name} ${ARGN})
  derail_own_code(${name})
  derail_unite_by_folder(${name})
  target_compile_options(${name} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${programs})
endfunction()

file(GLOB checks CONFIGURE_DEPENDS calls/*.cpp)
derail_test_program(system-calls ${checks})

function(derail_test_script name label script)
  add_test(NAME programs.${name}
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(programs.${name} PROPERTIES LABELS ${label}
    ENVIRONMENT "DERAIL=$<TARGET_FILE:derail>;PROGRAMS=${programs}")
endfunction()

derail_test_script(differential quick differential_test.py)
derail_test_script(workloads quick workloads_test.py)
derail_test_script(cpython nightly cpython.py)
