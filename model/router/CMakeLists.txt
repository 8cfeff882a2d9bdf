target_sources(derail_model PRIVATE projection_router.cpp reference.cpp text.cpp)
