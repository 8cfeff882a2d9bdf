derail_test(search
  SOURCES files_test.cpp generator_test.cpp investigation_test.cpp leak_test.cpp moved_cases_test.cpp
    pursuit_test.cpp shrinking_test.cpp strategy_test.cpp usage_test.cpp worlds.cpp
  LIBRARIES derail::sim)
