#pragma once

#include <derail/sim/engine/hash.hpp>

#include <cstdint>
#include <span>
#include <string_view>

namespace derail {

/// What divides the parts of a stream's name, as in `net/a>b/Put/drop`.
inline constexpr std::string_view name_separators = "/>#";

namespace detail {

/// Makes `text` fit to be one part of a stream's name, with dashes for separators.
constexpr void replace_separators(std::span<char> text) {
  for (char& c : text) {
    for (const char separator : name_separators) c = c == separator ? '-' : c;
  }
}

}  // namespace detail

/// The name of a call site: a string literal, hashed while compiling. It becomes part of the
/// address of the decisions taken there, so a saved case finds them wherever the code moves.
class Label {
 public:
  consteval Label(const char* literal) : text_(literal), hash_(hash_name(literal)) {
    if (text().empty() || text().find_first_of(name_separators) != std::string_view::npos) {
      a_label_must_have_text_and_no_slash_angle_bracket_or_hash();
    }
    if (text().starts_with(' ') || text().ends_with(' '))
      a_label_cannot_start_or_end_with_a_space();
  }

  /// The text must outlive the label, and hold no separator. World::label makes any text so.
  static constexpr Label of_lasting(std::string_view text) { return {text, hash_name(text)}; }

  [[nodiscard]] constexpr std::string_view text() const {
    return {text_, hash_ >> name_length_shift};
  }
  [[nodiscard]] constexpr std::uint64_t hash() const { return hash_; }

 private:
  constexpr Label(std::string_view text, std::uint64_t hash) : text_(text.data()), hash_(hash) {}
  static void a_label_must_have_text_and_no_slash_angle_bracket_or_hash() {}
  static void a_label_cannot_start_or_end_with_a_space() {}

  const char* text_;
  std::uint64_t hash_;
};

}  // namespace derail
