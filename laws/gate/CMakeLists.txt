target_sources(derail_laws PRIVATE
  adapter.cpp examples.cpp generators.cpp happens_before.cpp laws.cpp subject.cpp verify.cpp)
