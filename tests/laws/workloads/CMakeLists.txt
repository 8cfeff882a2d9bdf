derail_test(workloads
  SOURCES brute_force_test.cpp linearizability_test.cpp manual_test.cpp program_test.cpp
          recording_test.cpp simulation_test.cpp
  LIBRARIES derail::laws)
target_compile_definitions(workloads-tests PRIVATE
  VECTORS_FOLDER="${PROJECT_SOURCE_DIR}/../shared/vectors")
