# derail_embed_page(OUT NAME STYLES ... SCRIPTS ... [LIBRARY file.js]) writes a source file that
# defines derail::detail::NAME_template: NAME/page.html with the other files put into it.
# The scripts are ES modules, listed so that each follows those that it imports. They are joined
# into one, so their top-level names must differ.
function(derail_embed_page out name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "LIBRARY" "STYLES;SCRIPTS")
  foreach(part STYLES SCRIPTS LIBRARY)
    set(${part} "")
    foreach(file IN LISTS arg_${part})
      cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
      file(READ ${file} text)
      string(APPEND ${part} "\n${text}")
    endforeach()
  endforeach()
  string(REGEX REPLACE "\nimport {[^}]*} from \"[^\"]*\";" "" SCRIPTS "${SCRIPTS}")

  set(page ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}/page.html)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} html)
  string(FIND "${html}" "@DATA@" data_at)
  string(SUBSTRING "${html}" 0 ${data_at} before)
  math(EXPR data_end "${data_at} + 6")
  string(SUBSTRING "${html}" ${data_end} -1 after)
  string(CONFIGURE "${before}" before @ONLY)
  string(CONFIGURE "${after}" after @ONLY)

  set(${out} ${CMAKE_CURRENT_BINARY_DIR}/${name}_template.cpp PARENT_SCOPE)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/template.cpp.in ${name}_template.cpp @ONLY)
endfunction()
