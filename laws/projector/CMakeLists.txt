target_sources(derail_laws PRIVATE driver.cpp checkers.cpp subject.cpp)
