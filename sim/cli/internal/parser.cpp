#include <derail/sim/cli/internal/parser.hpp>
#include <derail/sim/cli/version.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/quantity.hpp>
#include <derail/sim/engine/text.hpp>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

namespace derail::cli {
namespace {

void assign(const Option& /*option*/, std::optional<std::string>& value, const std::string& text) {
  value = text;
}

void assign(const Option& option, std::optional<std::uint64_t>& value, const std::string& text) {
  const auto number = parse_count(text);
  if (!number || *number < 0) {
    throw InputError(
        fmt::format("{} takes a whole number from 0 up, such as 1,000 or 10k, not `{:.80}`",
                    option.name, text));
  }
  value = *number;
}

void assign(const Option& option, std::optional<Duration>& value, const std::string& text) {
  value = parse_duration(text);
  if (!value || *value < Duration::zero()) {
    throw InputError(fmt::format("{} takes {}, not `{:.80}`", option.name, duration_forms, text));
  }
}

void assign(const Option& option, std::optional<Size>& value, const std::string& text) {
  const auto bytes = parse_size(text);
  if (!bytes) {
    throw InputError(
        fmt::format("{} takes a size such as 512M or 2G, not `{:.80}`", option.name, text));
  }
  value = Size{static_cast<std::uint64_t>(*bytes)};
}

void declare(CLI::App& app, const Option& option, bool* flag) {
  app.add_flag_callback(option.name, [flag] { *flag = true; }, option.help);
}

void declare(CLI::App& app, const Option& option, std::vector<std::string>* values) {
  // A named option takes one value each time, so that it cannot swallow a positional one.
  app.add_option(option.name, *values, option.help)
      ->type_name(option.value_name)
      ->allow_extra_args(!option.name.starts_with('-'));
}

template <class T>
void declare(CLI::App& app, const Option& option, std::optional<T>* value) {
  const auto take = [&option, value](const std::string& text) { assign(option, *value, text); };
  app.add_option_function<std::string>(option.name, take, option.help)
      ->type_name(option.value_name);
}

std::string example_lines(const std::string& program, std::span<const std::string> examples) {
  std::string lines;
  for (const std::string& example : examples) lines += fmt::format("\n  {} {}", program, example);
  return lines;
}

}  // namespace

const Command* parse_arguments(int argc, const char* const* argv, const std::string& program,
                               std::span<const Command> commands) {
  CLI::App app("Runs systems under simulated faults, checks their laws, and shrinks what fails.",
               program);
  app.set_version_flag("--version", fmt::format("derail {} (commit {})", version(), commit()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(26);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");

  std::vector<std::string> names;
  std::string examples;
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary)->group("Commands");
    for (const Option& option : command.options) {
      std::visit([&](auto* value) { declare(parser, option, value); }, option.value);
    }
    names.push_back(command.name);
    if (command.examples.empty()) continue;
    parser.footer("Examples:" + example_lines(program, command.examples));
    examples += example_lines(program, std::span(command.examples).first(1));
  }
  app.footer("Examples:" + examples +
             "\n\nExit status: 0 all held, 1 a law broke, 2 bad usage or input, 3 derail or the "
             "machine failed,\n4 nothing broke but nothing was proved.");

  if (argc < 2) throw InputError("name a command.\n\n" + app.help());
  const bool wants_help = argv[1] == std::string_view("help");
  if (wants_help && argc == 2) {
    fmt::print("{}", app.help());
    return nullptr;
  }
  const std::string_view name = argv[wants_help ? 2 : 1];
  const auto command = std::ranges::find(commands, name, &Command::name);
  const auto no_such_command = [&] {
    return InputError(
        fmt::format("there is no command `{:.80}`. There are: {}", name, joined(names)));
  };
  if (command == commands.end() && (wants_help || !name.starts_with('-'))) throw no_such_command();
  if (wants_help) {
    fmt::print("{}", app.get_subcommand(command->name)->help(program));
    return nullptr;
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}\nSee `{} {}--help`.", error.what(), program,
                                 command == commands.end() ? "" : command->name + " "));
  }
  if (command == commands.end()) throw no_such_command();
  return &*command;
}

}  // namespace derail::cli
