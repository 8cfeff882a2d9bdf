# Runs at every build, and touches `output` only when the commit has changed.

# `git archive` fills this in, so that a tarball knows its commit too.
set(commit "$Format:%h$")
if(EXISTS ${root}/.git)
  execute_process(COMMAND git --no-optional-locks describe --always --dirty --exclude=*
    WORKING_DIRECTORY ${root} OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit MATCHES "^[0-9a-f]+")
  set(commit unknown)
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/version.cpp.in ${output} @ONLY)
