# Each of these works outside the checkout, as a user's project would.
foreach(check tutorial server_tutorial server_search archives fetched)
  add_test(NAME package.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check}
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
  set_tests_properties(package.${check} PROPERTIES LABELS release-only TIMEOUT 1200
    SKIP_RETURN_CODE 77 COST 1000)
endforeach()
set_tests_properties(package.server_search PROPERTIES LABELS nightly)
# These install from the build directory, which keeps one list of what was installed.
set_tests_properties(package.tutorial package.server_tutorial package.server_search
  package.archives PROPERTIES RESOURCE_LOCK install)
