# derail::scenarios holds the worlds, for anyone to build around parts of their own.
derail_library(scenarios)
target_link_libraries(derail_scenarios PUBLIC derail::laws)

# derail_catalog holds the DERAIL_SCENARIO and DERAIL_BUG registrations. Nothing refers to them,
# so a linker would leave them out of an archive.
add_library(derail_catalog OBJECT)
derail_own_code(derail_catalog)
target_link_libraries(derail_catalog PUBLIC derail::scenarios)

derail_add_subfolders()

# CMake refuses a library with no sources.
file(CONFIGURE OUTPUT empty.cpp CONTENT "\n")
target_sources(derail_scenarios PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_sources(derail_catalog PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)

add_executable(derail main.cpp)
derail_own_code(derail)
target_link_libraries(derail PRIVATE derail_catalog)
set_target_properties(derail PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
