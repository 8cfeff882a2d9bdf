# The pages in real browsers. `./dev test` installs what they need; without it they are skipped.
foreach(page failure_page dashboard firefox)
  add_test(NAME browser.${page} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${page}.test.js)
  set_tests_properties(browser.${page} PROPERTIES LABELS release-only SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT DERAIL_TEST_PROGRAMS=${PROJECT_BINARY_DIR}/tests)
endforeach()
