derail_test(broker
  SOURCES durable_broker_test.cpp in_process_broker_test.cpp journal_test.cpp
    journal_faults_test.cpp journal_limits_test.cpp lockstep_test.cpp posix_files_test.cpp
  LIBRARIES derail::model)
