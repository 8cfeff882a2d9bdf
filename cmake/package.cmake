# `cmake --install`, the CMake package, and CPack.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/derail)

install(TARGETS derail)
install(TARGETS derail_sim derail_model derail_laws derail_scenarios derail_main derail_heap
  derail_version EXPORT derail INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY sim model laws scenarios DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/derail
  FILES_MATCHING PATTERN *.hpp REGEX "/(internal|web|bugs|cases|programs)$" EXCLUDE)
install(FILES assert.hpp struct_text.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/derail)

file(GLOB scenario_files CONFIGURE_DEPENDS scenarios/*.toml)
install(FILES ${scenario_files} DESTINATION ${CMAKE_INSTALL_DATADIR}/derail/scenarios)
install(DIRECTORY scenarios/programs DESTINATION ${CMAKE_INSTALL_DATADIR}/derail/scenarios
  REGEX "/(target|Cargo.lock|derail-out)$" EXCLUDE)
install(DIRECTORY deploy/ DESTINATION ${CMAKE_INSTALL_DATADIR}/derail/deploy USE_SOURCE_PERMISSIONS)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC REGEX "/(build|derail-out)$" EXCLUDE)

install(EXPORT derail NAMESPACE derail:: FILE derail-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(derail-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/derail-config.cmake ${PROJECT_BINARY_DIR}/derail-config-version.cmake
  DESTINATION ${package_dir})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The derail maintainers")
set(CPACK_PACKAGE_DESCRIPTION
  "The derail program, and the libraries and CMake package for testing one's own code.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# What linking derail needs. These bring in the shared libraries that the program needs.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS libboost-dev libboost-context-dev libexpected-dev
  libfmt-dev librapidcheck-dev libsqlite3-dev libtomlplusplus-dev nlohmann-json3-dev
  libdw-dev libglib2.0-dev libseccomp-dev libzydis-dev)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++, libgtest-dev")
include(CPack)
