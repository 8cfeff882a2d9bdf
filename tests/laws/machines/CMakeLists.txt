derail_test(machines SOURCES causes_test.cpp check_test.cpp vectors_test.cpp
  LIBRARIES derail::laws)
derail_test(mutation-sample SOURCES mutation_test.cpp LIBRARIES derail::laws LABELS release-only)
derail_test(mutation-table SOURCES mutation_test.cpp LIBRARIES derail::laws LABELS nightly)

foreach(target machines-tests mutation-sample-tests mutation-table-tests)
  target_compile_definitions(${target} PRIVATE PEER_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()
target_compile_definitions(machines-tests PRIVATE
  VECTORS_FOLDER="${PROJECT_SOURCE_DIR}/../shared/vectors")
target_compile_definitions(mutation-sample-tests PRIVATE
  MUTATION_STRIDE=40 SOUND_REQUESTS=3000 FAULT_SETS=1)
target_compile_definitions(mutation-table-tests PRIVATE
  MUTATION_STRIDE=1 SOUND_REQUESTS=500000 FAULT_SETS=100)
