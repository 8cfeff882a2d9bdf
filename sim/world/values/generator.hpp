#pragma once

#include <derail/sim/world/nodes/node.hpp>
#include <derail/sim/world/values/generated_value.hpp>

#include <rapidcheck/Gen.h>
#include <rapidcheck/GenerationFailure.h>
#include <rapidcheck/Random.h>
#include <rapidcheck/Show.h>
#include <rapidcheck/seq/Operations.h>

#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Node::draw, which takes its values from RapidCheck's generators.
namespace derail {
namespace detail {

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

/// Reads a truth value, an integer, a string or a vector of those, as RapidCheck prints it. It
/// gives nothing for other types, whose values a case can name only by their recipe.
template <class T>
std::optional<T> read_value([[maybe_unused]] std::string_view text) {
  if constexpr (std::same_as<T, bool>) {
    if (text == "true" || text == "false") return text == "true";
  } else if constexpr (requires(T number) {
                         std::from_chars(text.begin(), text.end(), number, 10);
                       }) {
    T number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error == std::errc() && end == text.end()) return number;
  } else if constexpr (std::same_as<T, std::string>) {
    return parse_quoted(text);
  } else if constexpr (is_vector<T>) {
    const auto items = parse_items(text);
    if (!items) return std::nullopt;
    T all;
    for (const std::string& item : *items) {
      auto value = read_value<typename T::value_type>(item);
      if (!value) return std::nullopt;
      all.push_back(std::move(*value));
    }
    return all;
  }
  return std::nullopt;
}

template <class T>
class GeneratedValueOf final : public GeneratedValue {
 public:
  explicit GeneratedValueOf(const rc::Gen<T>& generator) : generator_(generator) {}

  /// The value must have been settled.
  T release() { return std::move(value_.value()); }

 private:
  bool generate(const Recipe& recipe, std::string& reason) override {
    std::optional<rc::Shrinkable<T>> reached = generator_(rc::Random(recipe.seed), recipe.size);
    for (const std::uint32_t place : recipe.shrinks) {
      auto shrunk = rc::seq::at(reached->shrinks(), place);
      if (!shrunk) {
        reason = no_such_shrink;
        return false;
      }
      reached = std::move(*shrunk);
    }
    return adopt(*reached, reason);
  }

  bool shrink() override {
    std::string reason;
    const auto first = shrinkable_.value().shrinks().next();
    return first && adopt(*first, reason);
  }

  bool adopt(const rc::Shrinkable<T>& shrinkable, std::string& reason) {
    try {
      value_.emplace(shrinkable.value());
    } catch (const rc::GenerationFailure& failure) {
      reason = failure.what();
      return false;
    }
    shrinkable_ = shrinkable;
    return true;
  }

  bool read(std::string_view text) override {
    auto value = read_value<T>(text);
    if (value) value_.emplace(std::move(*value));
    return value.has_value();
  }

  [[nodiscard]] std::string show() const override { return rc::toString(value_.value()); }

  const rc::Gen<T>& generator_;
  std::optional<rc::Shrinkable<T>> shrinkable_;
  std::optional<T> value_;
};

}  // namespace detail

template <class Generator>
typename Generator::ValueType Node::draw(Label name, const Generator& generator) {
  detail::GeneratedValueOf<typename Generator::ValueType> value(generator);
  decide(name, value);
  return value.release();
}

}  // namespace derail
