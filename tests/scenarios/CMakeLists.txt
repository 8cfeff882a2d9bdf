derail_test(catalog SOURCES catalog_test.cpp LIBRARIES derail_catalog)
derail_test(reach SOURCES reach_test.cpp LIBRARIES derail_catalog LABELS release-only)
target_compile_definitions(reach-tests PRIVATE SCENARIOS_FOLDER="${PROJECT_SOURCE_DIR}/scenarios")
derail_add_subfolders()
