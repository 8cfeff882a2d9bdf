derail_library(laws)
target_link_libraries(derail_laws
  PUBLIC derail::model derail::sim rapidcheck nlohmann_json::nlohmann_json)
derail_add_sources(derail_laws)
