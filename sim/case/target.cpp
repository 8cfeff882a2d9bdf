#include <derail/sim/case/internal/scenario_file.hpp>
#include <derail/sim/case/internal/typed_settings.hpp>
#include <derail/sim/case/target.hpp>
#include <derail/sim/engine/text.hpp>

#include <algorithm>
#include <tuple>

namespace derail {

std::vector<Target> resolve_targets(const Catalog& catalog, const TargetRequest& request) {
  std::vector<Target> targets;
  for (const std::string& name :
       request.names.empty() ? std::vector<std::string>{"all"} : request.names) {
    std::ranges::move(detail::names_a_file(name)
                          ? detail::scenario_file_targets(catalog, detail::TomlFile::read(name))
                          : detail::named_targets(catalog, name),
                      std::back_inserter(targets));
  }
  if (!request.bug.empty()) detail::plant_bug(targets, request.bug);
  detail::apply_settings(targets, detail::typed_settings(request.sets));

  std::vector<Target> distinct;
  for (Target& target : targets) {
    if (!request.strategy.empty()) target.strategy = &find_strategy(request.strategy);
    const auto identity = [](const Target& one) {
      return std::tie(one.scenario, one.bug, one.settings, one.strategy);
    };
    if (std::ranges::count(distinct, identity(target), identity) == 0) {
      distinct.push_back(std::move(target));
    }
  }
  return distinct;
}

std::string replay_command(const Target& target, std::uint64_t seed, std::string_view program) {
  const bool by_file = target.typed_names_one && detail::names_a_file(target.typed);
  std::string what = by_file ? target.typed : target.scenario->name;
  if (what.starts_with('-')) what = "./" + what;
  std::vector<std::string> words{std::string(program), "replay", what, "--seed",
                                 std::to_string(seed)};
  if (target.bug != (by_file ? target.typed_bug : "")) {
    words.insert(words.end(), {"--bug", target.bug.empty() ? "none" : target.bug});
  }
  if (target.strategy != (by_file ? target.typed_strategy : &find_strategy())) {
    words.insert(words.end(), {"--strategy", std::string(target.strategy->name)});
  }
  for (const auto& [key, value] : target.settings) {
    const auto in_file = target.typed_settings.find(key);
    if (by_file && in_file != target.typed_settings.end() && in_file->second == value) continue;
    words.insert(words.end(), {"--set", (key + '=').append(value)});
  }
  std::ranges::transform(words, words.begin(), shell_quoted);
  return joined(words, " ");
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace derail
