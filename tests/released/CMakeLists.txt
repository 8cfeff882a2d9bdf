derail_test(released SOURCES released_test.cpp LIBRARIES derail_catalog)
target_compile_definitions(released-tests PRIVATE RELEASED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
