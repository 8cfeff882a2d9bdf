# derail::scenarios holds the worlds, for anyone to build around parts of their own.
derail_library(scenarios)
derail_add_sources(derail_scenarios "^bugs/|/scenario.cpp$|^main.cpp$")
target_link_libraries(derail_scenarios PUBLIC derail::laws)

# derail_catalog holds the DERAIL_SCENARIO and DERAIL_BUG registrations. Nothing refers to them,
# so a linker would leave them out of an archive.
file(GLOB registrations CONFIGURE_DEPENDS */scenario.cpp bugs/*.cpp)
add_library(derail_catalog OBJECT ${registrations})
derail_own_code(derail_catalog)
target_link_libraries(derail_catalog PUBLIC derail::scenarios)

# Checkers are layers of small templates, which g++ stops inlining too soon.
foreach(target derail_scenarios derail_catalog)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=300
    --param=max-inline-insns-auto=60 --param=max-inline-insns-single=400>)
endforeach()

add_executable(derail main.cpp)
derail_own_code(derail)
target_link_libraries(derail PRIVATE derail::heap derail_catalog)
set_target_properties(derail PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
