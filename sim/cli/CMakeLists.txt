# It lies outside derail_sim's archive, so that only one tiny file follows the commit.
set(version_file ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
add_custom_target(derail_write_version BYPRODUCTS ${version_file} VERBATIM
  COMMENT "Looking up the commit"
  COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} -Dversion=${PROJECT_VERSION}
          -Doutput=${version_file} -P ${CMAKE_CURRENT_SOURCE_DIR}/internal/write_version.cmake)
derail_library(version)
target_sources(derail_version PRIVATE ${version_file})
add_dependencies(derail_version derail_write_version)
target_link_libraries(derail_sim PRIVATE derail::version)

# derail::main is a ready main function for a program that defines only scenarios.
derail_library(main)
target_sources(derail_main PRIVATE ready_main.cpp)
target_link_libraries(derail_main PUBLIC derail::sim)

# The parser runs once, and optimising CLI11 doubles the time that it takes to compile.
set_source_files_properties(internal/parser.cpp TARGET_DIRECTORY derail_sim
  PROPERTIES COMPILE_OPTIONS -O0)
