derail_test(gate SOURCES gates_test.cpp ideal_test.cpp values_test.cpp LIBRARIES derail::model)
