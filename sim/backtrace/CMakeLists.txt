# libbacktrace comes with GCC. Clang finds its files too, but not on the include path.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=include/backtrace.h
  OUTPUT_VARIABLE backtrace_header OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET backtrace_header PARENT_PATH gcc_headers)
target_compile_options(derail_sim PRIVATE -idirafter${gcc_headers})
target_link_libraries(derail_sim PRIVATE backtrace)
