file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(derail_catalog PRIVATE ${sources})
