target_sources(derail_laws PRIVATE case.cpp checkers.cpp subject.cpp)
