derail_library(sim)
target_link_libraries(derail_sim
  PUBLIC fmt::fmt Boost::headers Boost::context tl::expected
  PRIVATE SQLite::SQLite3 tomlplusplus::tomlplusplus
          $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
derail_add_subfolders()
