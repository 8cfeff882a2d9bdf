target_sources(derail_sim PRIVATE
  judgement.cpp
  results.cpp
  internal/agenda.cpp
  internal/cause_tracker.cpp
  internal/database.cpp
  internal/folder.cpp
  internal/investigator.cpp
  internal/known_causes.cpp
  internal/merge.cpp
  internal/request.cpp
  internal/seed_queue.cpp
  internal/seeds.cpp
  internal/store.cpp
  internal/supervisor.cpp
  internal/worker.cpp)
