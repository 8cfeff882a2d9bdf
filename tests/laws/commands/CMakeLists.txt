derail_test(wire-commands SOURCES commands_test.cpp LIBRARIES nlohmann_json::nlohmann_json)
add_dependencies(wire-commands-tests derail)
target_compile_definitions(wire-commands-tests PRIVATE
  DERAIL_PROGRAM="$<TARGET_FILE:derail>" DOCS_FOLDER="${PROJECT_SOURCE_DIR}/docs")
