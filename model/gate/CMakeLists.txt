target_sources(derail_model PRIVATE
  queues.cpp check_laws.cpp epoch.cpp producer.cpp stamp.cpp version_vector.cpp)
