target_sources(derail_laws PRIVATE
  broker_machine.cpp broker_requests.cpp broker_shrinking.cpp broker_texts.cpp broker_view.cpp
  check.cpp coverage_machine.cpp chooser.cpp gate_machine.cpp machine.cpp projector_machine.cpp
  router_machine.cpp runner.cpp shrinker.cpp state_machine.cpp)
