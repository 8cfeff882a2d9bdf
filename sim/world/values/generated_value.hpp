#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace derail::detail {

/// How a RapidCheck generator comes to one value: its seed and size, and which of its shrinks is
/// taken at each level.
struct Recipe {
  static constexpr std::int64_t full_size = 100;

  std::uint32_t seed = 0;
  int size = 0;
  std::vector<std::uint32_t> shrinks;

  /// Gives the answer by which a source asks for the unshrunk value of a seed and a size.
  static std::int64_t answer(std::uint32_t seed, std::int64_t size);
};

/// The outcome of a drawn value, as a case has it: `[1, 0] from seed 7 size 20 shrunk 3.0.1`.
/// Either half may stand alone.
struct GeneratedOutcome {
  std::string shown;
  std::optional<Recipe> recipe;

  static GeneratedOutcome parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// One draw from a generator, whatever its type. It ends up holding the value that is decided.
class GeneratedValue {
 public:
  /// The answer of a source that has set the value by `take`. The simplest value's answer is 0.
  static constexpr std::int64_t taken = 1;
  /// The misfit of a recipe that goes past the last shrink of a value.
  static constexpr std::string_view no_such_shrink = "a shrink that its generator has";

  GeneratedValue() = default;
  GeneratedValue(const GeneratedValue&) = delete;
  GeneratedValue& operator=(const GeneratedValue&) = delete;
  virtual ~GeneratedValue() = default;

  /// Sets the value to the one that an outcome names. If there is none, `misfit` says why.
  bool take(std::string_view outcome);
  [[nodiscard]] const std::string& misfit() const { return misfit_; }

  /// Sets the value that a source's answer stands for, unless one is set. Throws
  /// std::invalid_argument if the generator gives up on every seed that is tried.
  void settle(std::int64_t answer);
  /// Settles, and gives the outcome that a case would list.
  std::string outcome(std::int64_t answer);
  /// Gives the value as one short line.
  [[nodiscard]] std::string shown() const;

 private:
  /// Each sets the value, or gives false if there is none such. `reason` then says why.
  virtual bool generate(const Recipe& recipe, std::string& reason) = 0;
  virtual bool read(std::string_view text) = 0;
  /// Takes the first shrink of the generated value, if it has any.
  virtual bool shrink() = 0;
  [[nodiscard]] virtual std::string show() const = 0;

  bool is_set_ = false;
  std::optional<Recipe> recipe_;
  std::string misfit_;
};

/// These read what RapidCheck prints for a vector and for a string.
std::optional<std::vector<std::string>> parse_items(std::string_view text);
std::optional<std::string> parse_quoted(std::string_view text);

}  // namespace derail::detail
