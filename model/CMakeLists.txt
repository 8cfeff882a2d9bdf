derail_library(model)
target_link_libraries(derail_model
  PUBLIC fmt::fmt Boost::headers tl::expected SQLite::SQLite3 Threads::Threads)
derail_add_sources(derail_model)
