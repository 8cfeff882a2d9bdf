derail_test(world
  SOURCES connection_test.cpp crash_test.cpp framing_test.cpp law_test.cpp network_test.cpp
    node_test.cpp replay_test.cpp settings_test.cpp source_test.cpp value_test.cpp
  LIBRARIES derail::sim)
