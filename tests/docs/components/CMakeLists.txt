derail_test(doc-examples SOURCES laws_test.cpp model_test.cpp sim_test.cpp
  LIBRARIES derail::laws LABELS release-only)
target_compile_definitions(doc-examples-tests PRIVATE
  DOCS_FOLDER="${PROJECT_SOURCE_DIR}/docs" CASES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/cases")
