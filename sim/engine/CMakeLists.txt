target_sources(derail_sim PRIVATE
  decision.cpp
  text.cpp
  time.cpp
  internal/decider.cpp
  internal/event_queue.cpp
  internal/fiber.cpp
  internal/pulse.cpp
  internal/stream.cpp
  internal/unwinding.cpp)
