target_sources(derail_sim PRIVATE
  case.cpp
  target.cpp
  internal/atomic_file.cpp
  internal/decision_text.cpp
  internal/scenario_file.cpp
  internal/toml_file.cpp
  internal/typed_settings.cpp)
