derail_library(laws)
target_link_libraries(derail_laws
  PUBLIC derail::model derail::sim nlohmann_json::nlohmann_json)
derail_add_sources(derail_laws)
# The workloads register themselves for programs, and a linker would leave that out of an archive.
target_link_options(derail_laws INTERFACE LINKER:--undefined=derail_workloads_are_registered)
