find_package(benchmark REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
add_executable(derail-bench ${sources})
derail_own_code(derail-bench)
derail_unite_by_folder(derail-bench)
target_link_libraries(derail-bench PRIVATE derail_catalog benchmark::benchmark_main)
target_compile_definitions(derail-bench PRIVATE
  BENCH_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}"
  SYSTEMS_FOLDER="${PROJECT_SOURCE_DIR}/scenarios/programs"
  VECTORS_FOLDER="${PROJECT_SOURCE_DIR}/../shared/vectors")
add_dependencies(derail-bench derail)
set_target_properties(derail-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Debian's CMake and pkg-config files for ns-3 are broken, so its library is looked for directly.
find_library(DERAIL_NS3_CORE ns3-core)
if(DERAIL_NS3_CORE)
  target_sources(derail-bench PRIVATE ns3_peer.cpp)
  target_link_libraries(derail-bench PRIVATE ${DERAIL_NS3_CORE})
else()
  message(WARNING "ns-3 was not found: derail-bench will have no peer to compare with")
endif()
