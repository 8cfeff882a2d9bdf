target_sources(derail_laws PRIVATE internal/codec.cpp internal/harness.cpp subject.cpp)
