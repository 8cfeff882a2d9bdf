target_sources(derail_sim PRIVATE
  process_laws.cpp
  internal/child.cpp
  internal/crash_cause.cpp
  internal/ending.cpp
  internal/exit_record.cpp
  internal/guarded_process.cpp
  internal/heap.cpp
  internal/watchdog.cpp)
