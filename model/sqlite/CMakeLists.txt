target_sources(derail_model PRIVATE database.cpp internal/durable_vfs.cpp)
