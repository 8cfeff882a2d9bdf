target_sources(derail_laws PRIVATE disk_files.cpp)
