target_sources(derail_sim PRIVATE
  decision.cpp
  text.cpp
  time.cpp
  internal/draw_counts.cpp
  internal/event_queue.cpp
  internal/fiber.cpp
  internal/pulse.cpp
  internal/unwinding.cpp)
