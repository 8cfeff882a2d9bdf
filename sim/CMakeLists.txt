derail_library(sim)
derail_add_sources(derail_sim "^cli/ready_main|^heap/hooks")
target_link_libraries(derail_sim
  PUBLIC fmt::fmt Boost::headers Boost::context rapidcheck tl::expected
  PRIVATE SQLite::SQLite3 tomlplusplus::tomlplusplus
          $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Merging neighbouring fields into one wide load stalls on the narrow stores that just wrote them.
target_compile_options(derail_sim PRIVATE -fno-tree-slp-vectorize)
# Where the world asks its source, g++ would guess the only source that it sees there, and put the
# call of the real one on a cold path.
target_compile_options(derail_sim PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-devirtualize-speculatively>)
derail_add_subfolders()
