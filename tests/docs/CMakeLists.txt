derail_test(docs SOURCES counter_test.cpp own_parts_test.cpp LIBRARIES derail::scenarios LABELS release-only)

add_test(NAME docs.pages COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_pages.py ${PROJECT_SOURCE_DIR})
set_tests_properties(docs.pages PROPERTIES LABELS release-only)
derail_add_subfolders()

add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/raft raft)
if(TARGET raft-sim)
  derail_own_code(raft-register)
  derail_test(raft SOURCES raft_test.cpp LIBRARIES raft-register)
  target_compile_definitions(raft-tests PRIVATE CASES="${PROJECT_SOURCE_DIR}/docs/examples/raft/cases")
  add_test(NAME stories.raft COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tests/programs/stories.py
    ${PROJECT_SOURCE_DIR}/docs/examples/raft/cases)
  set_tests_properties(stories.raft PROPERTIES LABELS release-only
    ENVIRONMENT DERAIL=$<TARGET_FILE:raft-sim>)
endif()
