target_sources(derail_laws PRIVATE internal/codec.cpp internal/rig.cpp subject.cpp)
