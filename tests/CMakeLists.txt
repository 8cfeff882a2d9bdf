find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

# derail_test(NAME SOURCES a.cpp ... LIBRARIES derail::model ... [LABELS nightly|release-only])
# builds the GoogleTest program NAME-tests. Tests include helpers by their path below tests/.
function(derail_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABELS" "SOURCES;LIBRARIES")
  add_executable(${name}-tests ${arg_SOURCES})
  derail_own_code(${name}-tests)
  derail_unite_by_folder(${name}-tests)
  target_include_directories(${name}-tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}-tests PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Test bodies are many and short: optimising them costs more than it saves.
  target_compile_options(${name}-tests PRIVATE -O0)
  set_target_properties(${name}-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  if(NOT arg_LABELS)
    set(arg_LABELS quick)
  endif()
  gtest_discover_tests(${name}-tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES LABELS ${arg_LABELS})
endfunction()

derail_add_subfolders(fuzz)
