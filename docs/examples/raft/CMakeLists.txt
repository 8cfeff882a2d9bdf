cmake_minimum_required(VERSION 3.25)
project(raft_register LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(derail REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(raft IMPORTED_TARGET raft=0.15.0)
if(NOT raft_FOUND)
  message(WARNING "The Raft example is left out, as it needs Debian 12's libraft-dev 0.15")
  return()
endif()

add_library(raft-register OBJECT register.cpp)
target_link_libraries(raft-register PUBLIC derail::laws PkgConfig::raft)

add_executable(raft-sim)
target_link_libraries(raft-sim PRIVATE raft-register derail::main)
