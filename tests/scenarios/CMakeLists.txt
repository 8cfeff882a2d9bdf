derail_test(catalog SOURCES catalog_test.cpp LIBRARIES derail_catalog)
derail_test(reach SOURCES reach_test.cpp LIBRARIES derail_catalog LABELS release-only)
target_compile_definitions(reach-tests PRIVATE SCENARIOS_FOLDER="${PROJECT_SOURCE_DIR}/scenarios")
add_test(NAME stories COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tests/programs/stories.py
  ${PROJECT_SOURCE_DIR}/scenarios/cases ${PROJECT_SOURCE_DIR}/tests/released/cases)
add_test(NAME stories.checks COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tests/programs/stories_test.py)
set_tests_properties(stories stories.checks PROPERTIES LABELS release-only
  ENVIRONMENT DERAIL=$<TARGET_FILE:derail>)
derail_add_subfolders()
