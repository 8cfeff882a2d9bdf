derail_test(gate-laws
  SOURCES happens_before_test.cpp properties_test.cpp subject_test.cpp verify_test.cpp
  LIBRARIES derail::laws)
