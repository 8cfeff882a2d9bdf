derail_test(wire SOURCES program_test.cpp protocol_test.cpp LIBRARIES derail::laws)
