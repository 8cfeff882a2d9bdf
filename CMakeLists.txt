cmake_minimum_required(VERSION 3.25)
project(derail VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Deterministic simulation and property testing for event-delivery systems")

option(DERAIL_TESTS "Build derail's own tests" OFF)
option(DERAIL_BENCH "Build derail-bench" OFF)
option(DERAIL_FUZZ "Build the libFuzzer targets (clang only)" OFF)
option(DERAIL_UNITY "Compile each folder as one unit" ON)
option(DERAIL_WERROR "Treat warnings in derail's own code as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Inside another project, only what that project links is built.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(on_demand EXCLUDE_FROM_ALL)
endif()
foreach(folder sim model laws scenarios)
  add_subdirectory(${folder} ${on_demand})
  derail_unite_by_folder(derail_${folder})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()

if(DERAIL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DERAIL_BENCH)
  add_subdirectory(bench)
endif()
if(DERAIL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
