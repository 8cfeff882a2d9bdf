target_sources(derail_sim PRIVATE
  case.cpp
  child.cpp
  strategy.cpp
  target.cpp
  internal/atomic_file.cpp
  internal/last_words.cpp
  internal/scenario_file.cpp
  internal/toml_file.cpp
  internal/typed_settings.cpp
  internal/watchdog.cpp)
