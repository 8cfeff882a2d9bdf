target_sources(derail_laws PRIVATE
  fields.cpp guarded_command.cpp history.cpp lines.cpp message.cpp parse.cpp
  program.cpp server.cpp)
