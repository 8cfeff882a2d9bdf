derail_test(projector-laws SOURCES projector_laws_test.cpp hot_store_ledger_test.cpp
  LIBRARIES derail::laws)
