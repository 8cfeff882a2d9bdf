#include <derail/laws/machines/internal/shrinker.hpp>
#include <derail/laws/wire/internal/message.hpp>

#include <rapidcheck/seq/Operations.h>
#include <rapidcheck/shrink/Shrink.h>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <set>
#include <unordered_set>
#include <utility>

namespace derail::laws::machines {
namespace {

// Passes whose cost grows faster than the case wait until it is this short.
constexpr std::size_t long_case = 200;
constexpr std::size_t short_case = 40;
constexpr std::size_t very_short_case = 12;

bool lists(const std::vector<std::string_view>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

// A value somewhere inside a request's argument.
struct Part {
  std::size_t request;
  std::string_view argument;
  Json* value;
};

void collect(const Part& part, std::vector<Part>& parts) {
  parts.push_back(part);
  if (!part.value->is_structured()) return;
  for (Json& item : *part.value) collect({part.request, part.argument, &item}, parts);
}

std::vector<Part> parts_of(Requests& requests) {
  std::vector<Part> parts;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    for (auto& [name, value] : requests[i].get_ref<Json::object_t&>()) {
      if (name != "op") collect({i, name, &value}, parts);
    }
  }
  return parts;
}

template <std::integral T>
rc::Seq<T> simpler_numbers(T number) {
  // A large number that matters is nearly always a boundary, which no search would move.
  constexpr int large = 10'000;
  const bool is_large = std::cmp_greater(number, large) || std::cmp_less(number, -large);
  return is_large ? rc::seq::just(T{0}, T{1}) : rc::shrink::integral(number);
}

// `text` less its first half, its second half, or one character. RapidCheck would try each of its
// stretches, which is too many reruns of another program.
std::vector<std::string> shorter_texts(const std::string& text) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if ((text[i] & 0xC0) != 0x80) starts.push_back(i);
  }
  const std::size_t length = starts.size() - 1;
  if (length < 2) return {};
  std::vector<std::string> shorter = {text.substr(starts[length / 2]),
                                      text.substr(0, starts[length / 2])};
  for (std::size_t i = 0; i < length && length <= 8; ++i) {
    shorter.push_back(text.substr(0, starts[i]) + text.substr(starts[i + 1]));
  }
  return shorter;
}

class Shrinker {
 public:
  Shrinker(Mismatch failure, StateMachine& machine, const Rerun& rerun,
           const std::function<bool()>& out_of_budget)
      : best_(std::move(failure)),
        machine_(machine),
        grammar_(machine.grammar()),
        rerun_(rerun),
        out_of_budget_(out_of_budget) {}

  Mismatch run() && {
    is_new(requests());
    drop_by_kind();
    for (std::size_t before = 0; std::exchange(before, improvements_ + 1) <= improvements_;) {
      drop_runs();
      drop_and_recount();
      try_variants();
      drop_arguments();
      if (size() > short_case) continue;
      if (size() <= very_short_case) drop_pairs();
      rebase_numbers();
      rename_values();
      simplify_values();
    }
    return std::move(best_);
  }

 private:
  const Requests& requests() const { return best_.cut.requests; }
  std::size_t size() const { return requests().size(); }

  bool is_new(const Requests& candidate) {
    std::string text;
    for (const Json& request : candidate) text += wire::to_text(request);
    return tried_.insert(std::hash<std::string>()(text)).second;
  }

  bool attempt(Requests candidate) {
    if (out_of_budget_() || candidate.empty() || !is_new(candidate)) return false;
    const std::optional<Transcript> replayed = machine_.replay(std::move(candidate));
    if (!replayed) return false;
    std::optional<Mismatch> failure = rerun_(*replayed);
    if (!failure) return false;
    best_ = std::move(*failure);
    is_new(requests());
    ++improvements_;
    return true;
  }

  // Tries the case with `change` made to each of its parts.
  bool attempt_change(const std::function<void(const Part&)>& change) {
    Requests candidate = requests();
    for (const Part& part : parts_of(candidate)) change(part);
    return attempt(std::move(candidate));
  }

  bool attempt_drop(const std::function<bool(std::size_t)>& drops) {
    if (out_of_budget_()) return false;
    std::vector<bool> dropped(size());
    for (std::size_t i = 0; i + 1 < size(); ++i) dropped[i] = drops(i);
    return attempt(machine_.remaining(best_.cut, std::move(dropped)));
  }

  void drop_by_kind() {
    attempt_drop([&](std::size_t i) { return !succeeded(best_.cut.replies[i]); });
    std::set<std::string> ops;
    for (const Json& request : requests()) ops.insert(op_of(request));
    ops.erase("reset");
    for (const std::string& name : ops) {
      attempt_drop([&](std::size_t i) { return op_of(requests()[i]) == name; });
    }
  }

  // From the back, because later requests lean on earlier ones.
  void drop_runs() {
    for (std::size_t length = size() / 2; length > 0; length = std::min(length, size()) / 2) {
      for (std::size_t end = size() - 1; end > 0;) {
        const std::size_t begin = end > length ? end - length : 0;
        attempt_drop([&](std::size_t i) {
          // A first `reset` can only go with the whole of its case.
          return begin <= i && i < end && (i > 0 || wire::is_reset(requests()[end]));
        });
        end = std::min(begin, size() - 1);
      }
    }
  }

  void drop_pairs() {
    for (std::size_t first = 1; first + 2 < size(); ++first) {
      for (std::size_t second = first + 1; second + 1 < size(); ++second) {
        attempt_drop([&](std::size_t i) { return i == first || i == second; });
      }
    }
  }

  // Drops `count` requests of the tally's op from `first` on, and lowers what counted them.
  bool attempt_recount(const Tally& tally, std::size_t first, std::uint64_t count) {
    Requests candidate;
    std::uint64_t left = count;
    for (std::size_t i = 0; i < size(); ++i) {
      if (left > 0 && i >= first && i + 1 < size() && op_of(requests()[i]) == tally.op) {
        --left;
      } else {
        candidate.push_back(requests()[i]);
      }
    }
    bool recounted = false;
    for (const Part& part : parts_of(candidate)) {
      if (part.argument != tally.argument || (part.request != 0 && part.request < first)) continue;
      const std::uint64_t number = number_in(part).value_or(0);
      if (number < count) continue;
      set_number(part, number - count);
      recounted = true;
    }
    return left == 0 && recounted && attempt(std::move(candidate));
  }

  void drop_and_recount() {
    for (const Tally& tally : grammar_.tallies) {
      for (std::uint64_t count = size() / 2; count > 1;) {
        if (!attempt_recount(tally, 1, count)) count /= 2;
      }
      for (std::size_t i = std::min(size(), short_case); i-- > 1;) attempt_recount(tally, i, 1);
    }
  }

  void try_variants() {
    const auto succeeds = [&](Requests& variant) { return attempt(std::move(variant)); };
    for (const auto variants_of : grammar_.variants) {
      while (size() <= long_case) {
        std::vector<Requests> variants = variants_of(best_.cut);
        if (std::ranges::none_of(variants, succeeds)) break;
      }
    }
  }

  void drop_arguments() {
    const auto& optional = grammar_.optional_arguments;
    const auto attempt_without = [&](std::size_t begin, std::size_t end, std::string_view only) {
      Requests candidate = requests();
      for (std::size_t i = begin; i < std::min(end, size()); ++i) {
        for (const std::string_view name : optional) {
          if (only.empty() || name == only) candidate[i].erase(name);
        }
      }
      attempt(std::move(candidate));
    };
    for (std::size_t i = 0; i < size() && size() <= short_case; ++i) attempt_without(i, i + 1, "");
    for (const std::string_view name : optional) {
      attempt_without(0, size(), name);
      for (std::size_t i = 0; i < size() && size() <= short_case; ++i) {
        if (requests()[i].contains(name)) attempt_without(i, i + 1, name);
      }
    }
  }

  // The part's value, if it is a number from 0 up or a canonical text of one.
  std::optional<std::uint64_t> number_in(const Part& part) const {
    const Json& value = *part.value;
    if (value.is_number_unsigned() || (value.is_number_integer() && value >= 0)) {
      return value.get<std::uint64_t>();
    }
    if (!value.is_string() || !lists(grammar_.decimal_arguments, part.argument)) return {};
    const auto& text = value.get_ref<const std::string&>();
    std::uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return std::to_string(number) == text ? std::optional(number) : std::nullopt;
  }

  static void set_number(const Part& part, std::uint64_t number) {
    *part.value = part.value->is_string() ? Json(std::to_string(number)) : Json(number);
  }

  bool is_text(const Part& part) const {
    return part.value->is_string() && lists(grammar_.text_arguments, part.argument);
  }

  std::set<std::uint64_t> numbers() {
    std::set<std::uint64_t> found;
    for (const Part& part : parts_of(best_.cut.requests)) {
      if (const auto number = number_in(part)) found.insert(*number);
    }
    return found;
  }

  // Moves a group of numbers down together, which keeps their order and their differences.
  void rebase_numbers() {
    std::uint64_t previous = 0;
    for (const std::uint64_t base : numbers()) {
      const std::uint64_t gap = base - std::exchange(previous, base);
      if (gap < 3) continue;
      for (const std::uint64_t lowest : {0, 1}) {
        const bool moved = attempt_change([&](const Part& part) {
          const auto number = number_in(part);
          if (number >= base && *number - base < 1'000'000)
            set_number(part, *number - base + lowest);
        });
        if (moved) break;
      }
    }
  }

  // Changes every use of a value at once, since its uses often have to agree.
  void rename_values() {
    for (const std::uint64_t old : numbers()) {
      const std::set<std::uint64_t> used = numbers();
      std::uint64_t unused = 1;
      while (used.contains(unused)) ++unused;
      for (const std::uint64_t number : {std::uint64_t{1}, unused}) {
        if (number >= old) continue;
        attempt_change([&](const Part& part) {
          if (number_in(part) == old) set_number(part, number);
        });
      }
    }
    std::set<std::string> texts;
    for (const Part& part : parts_of(best_.cut.requests)) {
      if (is_text(part) && !number_in(part)) texts.insert(part.value->get<std::string>());
    }
    std::string letter = "a";
    for (const std::string& old : std::set(texts)) {
      while (texts.contains(letter)) ++letter[0];
      if (old.size() < 2 || letter > "z") continue;
      const bool renamed = attempt_change([&](const Part& part) {
        if (is_text(part) && *part.value == old) *part.value = letter;
      });
      if (renamed) texts.insert(letter);
    }
  }

  std::vector<Json> simpler_values(const Part& part) const {
    const Json& value = *part.value;
    std::vector<Json> simpler;
    const auto add = [&](Json other) { simpler.push_back(std::move(other)); };
    if (const auto number = number_in(part)) {
      rc::seq::forEach(simpler_numbers(*number), [&](std::uint64_t lower) {
        set_number({0, part.argument, &simpler.emplace_back(value)}, lower);
      });
    } else if (value.is_number_integer()) {
      rc::seq::forEach(simpler_numbers(value.get<std::int64_t>()), add);
    } else if (is_text(part)) {
      for (std::string& text : shorter_texts(value.get<std::string>())) {
        simpler.emplace_back(std::move(text));
      }
    } else if (value.is_array()) {
      rc::seq::forEach(rc::shrink::removeChunks(value.get<Json::array_t>()), add);
    } else if (value.is_boolean()) {
      rc::seq::forEach(rc::shrink::boolean(value.get<bool>()), add);
    }
    return simpler;
  }

  void simplify_values() {
    for (std::size_t index = 0; !out_of_budget_();) {
      const std::vector<Part> parts = parts_of(best_.cut.requests);
      if (index >= parts.size()) return;
      const bool simplified =
          std::ranges::any_of(simpler_values(parts[index]), [&](const Json& to) {
            Requests candidate = requests();
            *parts_of(candidate)[index].value = to;
            return attempt(std::move(candidate));
          });
      if (!simplified) ++index;
    }
  }

  Mismatch best_;
  StateMachine& machine_;
  const Grammar& grammar_;
  const Rerun& rerun_;
  const std::function<bool()>& out_of_budget_;
  std::unordered_set<std::size_t> tried_;
  std::size_t improvements_ = 0;
};

}  // namespace

Mismatch shrink(Mismatch failure, StateMachine& machine, const Rerun& rerun,
                const std::function<bool()>& out_of_budget) {
  return Shrinker(std::move(failure), machine, rerun, out_of_budget).run();
}

}  // namespace derail::laws::machines
