target_sources(derail_sim PRIVATE
  strategy.cpp
  score/internal/hunt.cpp
  score/internal/score.cpp)
