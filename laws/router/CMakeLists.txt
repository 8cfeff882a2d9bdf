target_sources(derail_laws PRIVATE checkers.cpp subject.cpp)
