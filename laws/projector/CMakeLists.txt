target_sources(derail_laws PRIVATE case.cpp subject.cpp)
