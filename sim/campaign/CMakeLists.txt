target_sources(derail_sim PRIVATE
  judgement.cpp
  results.cpp
  internal/agenda.cpp
  internal/casebook.cpp
  internal/database.cpp
  internal/examiner.cpp
  internal/folder.cpp
  internal/known_causes.cpp
  internal/merge.cpp
  internal/request.cpp
  internal/seed_queue.cpp
  internal/seeds.cpp
  internal/store.cpp
  internal/supervisor.cpp
  internal/worker.cpp)
