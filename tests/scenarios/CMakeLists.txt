derail_test(catalog SOURCES catalog_test.cpp LIBRARIES derail_catalog)
derail_test(reach SOURCES reach_test.cpp LIBRARIES derail_catalog LABELS release-only)
derail_add_subfolders()
