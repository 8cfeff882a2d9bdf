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
derail_test_program(asio-store worlds/asio_store.cpp)
target_link_libraries(asio-store PRIVATE Boost::headers leveldb)

function(derail_test_script name label script)
  add_test(NAME programs.${name}
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(programs.${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77
    ENVIRONMENT "DERAIL=$<TARGET_FILE:derail>;PROGRAMS=${programs}")
endfunction()

derail_test_script(differential quick differential_test.py)
derail_test_script(workloads quick workloads_test.py)
derail_test_script(cpython nightly cpython.py)
derail_test_script(digests release-only digest_test.py --seeds 3 beanstalkd leveldb nats)
derail_test_script(all_digests nightly digest_test.py)
derail_test_script(framing release-only framing_test.py)
derail_test_script(last_crash release-only last_crash_test.py)
derail_test_script(cases release-only cases_test.py beanstalkd etcd jetstream redis)
derail_test_script(all_cases nightly cases_test.py)
