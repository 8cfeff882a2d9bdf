target_sources(derail_sim PRIVATE
  simulate.cpp
  internal/dice_source.cpp
  internal/list_source.cpp
  internal/recorder.cpp
  internal/timed_rolls.cpp)
