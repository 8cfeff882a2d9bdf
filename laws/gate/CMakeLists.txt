target_sources(derail_laws PRIVATE adapter.cpp happens_before.cpp subject.cpp)
