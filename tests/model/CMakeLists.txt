derail_add_subfolders()
