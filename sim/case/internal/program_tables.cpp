#include <derail/sim/case/internal/program_tables.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/internal/launch.hpp>
#include <derail/sim/source/simulate.hpp>
#include <derail/sim/world/world.hpp>

#include <fmt/format.h>
#include <glib.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <map>
#include <span>
#include <stdexcept>

namespace derail::detail {
namespace {

constexpr std::string_view programs_table = "programs";

/// One `[programs.NAME]`, and the lines of it and its keys.
struct ProgramTable {
  std::string name;
  std::uint32_t line = 0;
  ProgramOptions options;
  std::map<std::string, std::uint32_t, std::less<>> key_lines;
};

std::vector<std::string> split_as_shell(const std::string& text) {
  char** words = nullptr;
  int count = 0;
  GError* error = nullptr;
  if (g_shell_parse_argv(text.c_str(), &count, &words, &error) == 0) {
    const bool is_empty = error->code == G_SHELL_ERROR_EMPTY_STRING;
    g_error_free(error);
    if (is_empty) return {};
    throw InputError("`command` has a quote that is not closed, or ends with a backslash");
  }
  std::vector<std::string> command(words, words + count);
  g_strfreev(words);
  return command;
}

std::vector<std::string> texts_of(const TomlFile& file, const TomlFile::Entry& entry) {
  std::vector<std::string> texts;
  for (const TomlFile::Value& value : file.list(entry)) texts.push_back(value.text);
  return texts;
}

std::vector<std::string> command_of(const TomlFile& file, const TomlFile::Entry& entry) {
  if (entry.is_list) return texts_of(file, entry);
  const std::string& text = file.single(entry);
  if (text.find('\0') != std::string::npos) return {text};  // It is refused as such later.
  return file.place(entry.line).blame([&] { return split_as_shell(text); });
}

// Tells whether the entry has the first of the two words.
bool says(const TomlFile& file, const TomlFile::Entry& entry, std::string_view one,
          std::string_view other) {
  const std::string word = loose_key(file.single(entry));
  if (word != one && word != loose_key(other)) {
    file.place(entry.line)
        .refuse(fmt::format("`{}` must be {} or {}, not `{:.80}`", normalized(entry.path.back()),
                            one, other, file.single(entry)));
  }
  return word == one;
}

void read_key(const TomlFile& file, const TomlFile::Entry& entry, ProgramTable& table) {
  ProgramOptions& options = table.options;
  const auto below = std::span(entry.path).subspan(2);
  const std::string key =
      normalized(below.size() > 1 && normalized(below[0]) == "env" ? below[0] : joined(below, "."));
  table.key_lines.emplace(key, entry.line);
  if (key == "command") {
    options.command = command_of(file, entry);
  } else if (key == "count") {
    options.count = std::min<std::uint64_t>(file.count(entry), std::numeric_limits<int>::max());
  } else if (key == "env" && below.size() > 1) {
    options.env[joined(below.subspan(1), ".")] = file.single(entry);
  } else if (key == "env") {
    file.place(entry.line).refuse("`env` is a table, such as env = { NAME = \"value\" }");
  } else if (key == "data") {
    options.data = file.single(entry);
  } else if (key == "workload") {
    options.workload = file.single(entry);
  } else if (key == "without") {
    options.without = texts_of(file, entry);
  } else if (key == "spare") {
    options.spare = says(file, entry, "true", "false");
  } else if (key == "start") {
    options.start =
        says(file, entry, "healed", "at once") ? ProgramStart::healed : ProgramStart::at_once;
  } else {
    file.place(entry.line)
        .refuse(fmt::format("a program has no key `{}`. It has: command, count, env, data, "
                            "workload, without, spare and start. A setting of the whole world "
                            "goes above the file's first table",
                            key));
  }
}

std::vector<ProgramTable> read_tables(const TomlFile& file, const std::string& here) {
  std::vector<ProgramTable> tables;
  for (const TomlFile::Entry& header : file.tables()) {
    if (header.path.size() != 2 || !is_about_programs(header)) continue;
    tables.push_back({std::string(trimmed(header.path[1])), header.line, {.here = here}});
  }
  for (const TomlFile::Entry& entry : file.entries()) {
    if (!is_about_programs(entry)) continue;
    if (entry.path.size() < 3) {
      file.place(entry.line).refuse("each program is a table of its own, headed [programs.NAME]");
    }
    read_key(file, entry, *std::ranges::find(tables, trimmed(entry.path[1]), &ProgramTable::name));
  }
  if (tables.empty()) file.place(1).refuse("[programs] is empty: add a table [programs.NAME]");
  return tables;
}

void add_table(World& world, const std::string& file, const ProgramTable& table) {
  try {
    world.add_program(table.name, table.options);
  } catch (const BadProgramOption& error) {
    const auto line = table.key_lines.find(error.key);
    Place(file, line != table.key_lines.end() ? line->second : table.line).refuse(error.what());
  } catch (const std::invalid_argument& bad_name) {
    Place(file, table.line).refuse(bad_name.what());
  }
}

std::string definition_of(std::span<const ProgramTable> tables) {
  std::string text;
  for (const ProgramTable& table : tables) {
    const ProgramOptions& options = table.options;
    text += fmt::format("{:?} {:?} {} {:?} {:?} {:?} {} {}", table.name,
                        joined(options.command, "\n"), options.count.value_or(0), options.data,
                        normalized(options.workload), normalized(joined(options.without)),
                        options.spare, options.start == ProgramStart::healed);
    for (const auto& [name, value] : options.env) text += fmt::format(" {:?}={:?}", name, value);
  }
  return text;
}

}  // namespace

bool is_about_programs(const TomlFile::Entry& entry) {
  return normalized(entry.path.front()) == programs_table;
}

bool has_programs(const TomlFile& file) {
  return std::ranges::any_of(file.tables(), is_about_programs) ||
         std::ranges::any_of(file.entries(), [](const TomlFile::Entry& entry) {
           return is_about_programs(entry) && entry.holds_tables;
         });
}

Target target_of_programs(const TomlFile& file) {
  const std::filesystem::path typed = std::filesystem::absolute(file.name());
  const std::filesystem::path here = std::filesystem::weakly_canonical(typed.parent_path());
  std::vector<ProgramTable> tables = read_tables(file, here);

  std::string definition = definition_of(tables);
  const auto setup = [name = file.name(), tables = std::move(tables)](World& world) {
    for (const ProgramTable& table : tables) add_table(world, name, table);
  };
  // Building the world checks the options.
  std::vector<std::string> beside = outline(setup).program_files;
  std::erase_if(beside,
                [&](const std::string& path) { return !path.starts_with((here / "").native()); });
  const auto defined =
      std::make_shared<const ScenarioOfFile>(ScenarioOfFile{{typed.stem(), "", setup},
                                                            here / typed.filename(),
                                                            std::move(definition),
                                                            std::move(beside)});
  return {.scenario = &defined->scenario, .typed = file.name(), .of_file = defined};
}

}  // namespace derail::detail
