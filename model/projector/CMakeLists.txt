target_sources(derail_model PRIVATE
  feed_projector.cpp memory.cpp reference.cpp runtime.cpp sqlite.cpp)
