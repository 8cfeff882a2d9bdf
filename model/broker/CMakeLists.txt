target_sources(derail_model PRIVATE
  error.cpp
  event.cpp
  internal/reference_text.cpp
  reference.cpp)
