#include <derail/sim/engine/decision.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <span>

namespace derail {
namespace {

using Words = std::span<const std::string_view>;

// A duration may be typed as several words, such as "1 min 30 s": take as many as make one.
Duration take_duration(Words& words, std::string_view keyword) {
  constexpr std::size_t most_words = 8;
  for (std::size_t count = std::min(words.size(), most_words); count > 0; --count) {
    if (const auto duration = parse_duration(joined(words.first(count), " "))) {
      words = words.subspan(count);
      return *duration;
    }
  }
  throw InputError(fmt::format("`{}` needs {}, not `{}`", keyword, duration_forms,
                               words.empty() ? "" : words.front()));
}

template <class Part>
void take_part(std::optional<Part>& part, Words& words, std::string_view keyword) {
  if (part) throw InputError(fmt::format("`{}` stands twice", keyword));
  const Duration duration = take_duration(words, keyword);
  if (duration < 0ns && keyword != "by") {
    throw InputError(fmt::format("`{} {}` cannot be negative", keyword, to_string(duration)));
  }
  part = Part(duration);
}

}  // namespace

std::string to_string(const Outcome& outcome) {
  std::vector<std::string> parts;
  if (!outcome.what.empty()) parts.push_back(outcome.what);
  if (outcome.number) parts.push_back(std::to_string(*outcome.number));
  if (outcome.amount) parts.push_back((parts.empty() ? "" : "by ") + to_string(*outcome.amount));
  if (outcome.at) parts.push_back("at " + to_string(*outcome.at));
  if (outcome.length) parts.push_back("for " + to_string(*outcome.length));
  return joined(parts, " ");
}

Outcome parse_outcome(std::string_view text) {
  if (const auto number = parse_integer(text)) return {.number = number};
  if (const auto amount = parse_duration(text)) return {.amount = amount};

  Outcome outcome;
  const auto all_words = split(text, " \t\r\n");
  if (all_words.empty()) throw InputError("an outcome cannot be empty");
  std::vector<std::string_view> what;
  for (Words words = all_words; !words.empty();) {
    const std::string_view word = words.front();
    const std::string keyword = normalized(word);
    words = words.subspan(1);
    if (keyword == "at") {
      take_part(outcome.at, words, keyword);
    } else if (keyword == "for") {
      take_part(outcome.length, words, keyword);
    } else if (keyword == "by") {
      take_part(outcome.amount, words, keyword);
    } else {
      what.push_back(word);
    }
  }
  outcome.what = joined(what, " ");
  return outcome;
}

std::uint64_t stream_key(std::string_view stream) {
  std::uint64_t key = 0;
  for (const auto part : split(stream, name_separators)) key = combine(key, hash_name(part));
  return key;
}

}  // namespace derail
