find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_executable(hazards hazards.cpp)
derail_own_code(hazards)
target_link_libraries(hazards PRIVATE derail::main)
set_target_properties(hazards PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

set(unittest ${CMAKE_COMMAND} -E env HAZARDS=$<TARGET_FILE:hazards>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} ${Python3_EXECUTABLE} -B -m unittest)
foreach(suite usage_test.Usage run_test.Counting run_test.Failures run_test.Verdicts
              recovery_test.Recovery merge_test.Merging verdict_test.NothingProved
              verdict_test.History output_test.Output)
  cmake_path(GET suite EXTENSION name)
  add_test(NAME cli${name} COMMAND ${unittest} ${suite})
  set_tests_properties(cli${name} PROPERTIES LABELS quick)
endforeach()
# These start the program many times, which is slow under sanitizers, and reach little new code.
set_tests_properties(cli.Usage cli.Counting cli.Output PROPERTIES LABELS release-only)
# It checks limits on real time, which a run can meet only if it has a core to itself.
set_tests_properties(cli.Recovery PROPERTIES PROCESSORS 2)

add_test(NAME cli.Submitting COMMAND ${unittest} slurm_test.Submitting)
set_tests_properties(cli.Submitting PROPERTIES LABELS release-only)

# On demand, since it needs root and Slurm's packages: ./dev slurm
add_custom_target(slurm-test COMMAND ${unittest} slurm_test DEPENDS hazards USES_TERMINAL)
