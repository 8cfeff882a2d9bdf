target_sources(derail_sim PRIVATE
  investigation.cpp
  internal/address_pass.cpp
  internal/delete_passes.cpp
  internal/edits.cpp
  internal/neighbours.cpp
  internal/repair_passes.cpp
  internal/repeat.cpp
  internal/runner.cpp
  internal/shrinker.cpp
  internal/simplicity.cpp
  internal/time_passes.cpp
  internal/value_passes.cpp
  internal/world_passes.cpp)
