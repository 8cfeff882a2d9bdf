#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/values/generated_value.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace derail::detail {
namespace {

constexpr std::int64_t first_recipe = GeneratedValue::taken + 1;
constexpr std::int64_t sizes = Recipe::full_size + 1;
constexpr std::size_t longest_shown = 400;
// These bound the work on a generator that filters out nearly everything, or shrinks for ever.
constexpr int most_attempts = 20, most_first_shrinks = 1000;

std::optional<std::uint32_t> parse_below(std::string_view text, std::int64_t bound) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number >= bound) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

std::optional<Recipe> parse_recipe(std::string_view text) {
  constexpr std::int64_t any = std::int64_t{std::numeric_limits<std::uint32_t>::max()} + 1;
  const std::string clean = normalized(text);
  const auto words = split(clean, " .");
  if (words.size() < 5 || words[1] != "seed" || words[3] != "size") return std::nullopt;
  if (words.size() > 5 && words[5] != "shrunk") return std::nullopt;
  const auto seed = parse_below(words[2], any);
  const auto size = parse_below(words[4], sizes);
  if (!seed || !size) return std::nullopt;
  Recipe recipe{*seed, static_cast<int>(*size)};
  for (std::size_t i = 6; i < words.size(); ++i) {
    const auto shrink = parse_below(words[i], any);
    if (!shrink) return std::nullopt;
    recipe.shrinks.push_back(*shrink);
  }
  return recipe;
}

nlohmann::json parse_json(std::string_view text) {
  return nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
}

}  // namespace

std::int64_t Recipe::answer(std::uint32_t seed, std::int64_t size) {
  return first_recipe + seed * sizes + size;
}

GeneratedOutcome GeneratedOutcome::parse(std::string_view text) {
  constexpr std::string_view keyword = "from";
  const auto found = std::ranges::find_end(
      text, keyword, {}, [](char letter) { return static_cast<char>(letter | ('a' - 'A')); });
  const auto from = static_cast<std::size_t>(found.begin() - text.begin());
  auto recipe = parse_recipe(text.substr(from));
  return {std::string(trimmed(recipe ? text.substr(0, from) : text)), std::move(recipe)};
}

std::string GeneratedOutcome::text() const {
  if (!recipe) return shown;
  return fmt::format("{}{}from seed {} size {}{}{}", shown, shown.empty() ? "" : " ", recipe->seed,
                     recipe->size, recipe->shrinks.empty() ? "" : " shrunk ",
                     fmt::join(recipe->shrinks, "."));
}

// Where the two halves disagree, a person has edited the value or the generator has changed.
bool GeneratedValue::take(std::string_view outcome) {
  auto [listed, recipe] = GeneratedOutcome::parse(outcome);
  const bool generates = recipe && generate(*recipe, misfit_);
  if (generates && (listed.empty() || listed == shown())) {
    recipe_ = std::move(recipe);
    return is_set_ = true;
  }
  if (generates) misfit_ = "what its generator now gives for that seed, which is " + shown();
  if (!recipe) misfit_ = "a value of its generator's type, or `from seed N size N`";
  return is_set_ = read(listed);
}

void GeneratedValue::settle(std::int64_t answer) {
  if (is_set_) return;
  const std::int64_t rolled = std::max(answer, first_recipe) - first_recipe;
  Recipe recipe{static_cast<std::uint32_t>(rolled / sizes), static_cast<int>(rolled % sizes)};
  for (int attempt = 1; !generate(recipe, misfit_); ++attempt) {
    if (attempt == most_attempts) throw std::invalid_argument("a draw found no value: " + misfit_);
    ++recipe.seed;
    recipe.size = static_cast<int>(
        std::min(recipe.size + Recipe::full_size / most_attempts, Recipe::full_size));
  }
  for (int depth = 0; answer == 0 && depth < most_first_shrinks && shrink(); ++depth) {
    recipe.shrinks.push_back(0);
  }
  recipe_ = std::move(recipe);
  is_set_ = true;
}

std::string GeneratedValue::outcome(std::int64_t answer) {
  settle(answer);
  return GeneratedOutcome{recipe_ ? shown() : show(), recipe_}.text();
}

std::string GeneratedValue::shown() const {
  std::string text = show();
  std::ranges::replace_if(text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  const std::string head = fmt::format("{:.{}}", text, longest_shown);
  return std::string(trimmed(head)) + (head.size() < text.size() ? "..." : "");
}

std::optional<std::vector<std::string>> parse_items(std::string_view text) {
  // Printing JSON recurses, so a list of absurd depth is refused before it is parsed.
  constexpr std::ptrdiff_t most_lists = 1000;
  if (std::ranges::count(text, '[') > most_lists) return std::nullopt;
  const nlohmann::json list = parse_json(text);
  if (!list.is_array()) return std::nullopt;
  std::vector<std::string> items;
  for (const nlohmann::json& item : list) items.push_back(item.dump());
  return items;
}

std::optional<std::string> parse_quoted(std::string_view text) {
  const nlohmann::json quoted = parse_json(text);
  return quoted.is_string() ? std::optional(quoted.get<std::string>()) : std::nullopt;
}

}  // namespace derail::detail
