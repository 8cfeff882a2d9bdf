# Headers live beside their sources. These links let them be included as <derail/sim/...>,
# which is also where they are installed.
set(DERAIL_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${DERAIL_INCLUDE_DIR}/derail)
foreach(part assert.hpp descriptor.hpp struct_text.hpp sim model laws scenarios)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${part} ${DERAIL_INCLUDE_DIR}/derail/${part} SYMBOLIC)
endforeach()

# Flags for derail's own code. All are private, so none reaches a project that links it.
function(derail_own_code target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
    -Wno-missing-field-initializers $<$<BOOL:${DERAIL_WERROR}>:-Werror>
    # A project that names no build type should still get a fast simulator.
    $<$<CONFIG:>:-O2>
    # g++ 12 reports overlaps that cannot happen inside std::string's operator+.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    # It also takes the sources of a united folder for headers.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
    # clang 19 blames callers for the deprecated call inside libstdc++ 12's stable_sort.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# Declares the library derail::NAME.
function(derail_library name)
  add_library(derail_${name} STATIC)
  add_library(derail::${name} ALIAS derail_${name})
  set_target_properties(derail_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(derail_${name} PUBLIC $<BUILD_INTERFACE:${DERAIL_INCLUDE_DIR}>)
  derail_own_code(derail_${name})
endfunction()

# Gives a target every source below this folder, except those whose path matches a second argument.
function(derail_add_sources target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(ARGN)
    list(FILTER sources EXCLUDE REGEX ${ARGN})
  endif()
  target_sources(${target} PRIVATE ${sources})
endfunction()

# Adds every subfolder that has a CMakeLists.txt.
function(derail_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    if(NOT folder IN_LIST ARGN)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

# Compiles, and lints, each folder of a target as one unit. Parsing the same headers once for each
# file would take several times as long. So file-local names must be unique within a folder.
function(derail_unite_by_folder target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(home ${target} SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home})
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} generated)
    if(NOT generated)
      cmake_path(GET source PARENT_PATH folder)
      string(REGEX REPLACE "/internal$" "" folder ${folder})
      # The subjects of a world call each other at every event, so they are inlined as one.
      string(REGEX REPLACE "/sim/world/(decisions|faults|laws|network|nodes|settings|stores|trace)$" "/sim/world"
        folder ${folder})
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DERAIL_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()
