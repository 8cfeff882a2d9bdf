# GLib splits a command as a shell would.
find_package(PkgConfig REQUIRED)
pkg_check_modules(glib REQUIRED glib-2.0)
target_include_directories(derail_sim SYSTEM PRIVATE ${glib_INCLUDE_DIRS})
target_link_libraries(derail_sim PRIVATE ${glib_LIBRARIES})
