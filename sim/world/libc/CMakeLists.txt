target_sources(derail_sim PRIVATE
  internal/clock_calls.cpp
  internal/entropy_calls.cpp
  internal/escape_calls.cpp
  internal/libc.cpp
  internal/lock_calls.cpp
  internal/raw_calls.cpp
  internal/waits.cpp)
