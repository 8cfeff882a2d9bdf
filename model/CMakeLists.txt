derail_library(model)
target_link_libraries(derail_model
  PUBLIC fmt::fmt Boost::headers tl::expected SQLite::SQLite3 Threads::Threads)
target_sources(derail_model PRIVATE result.hpp)
set_target_properties(derail_model PROPERTIES LINKER_LANGUAGE CXX)
derail_add_subfolders()
