#pragma once

#include <derail/sim/engine/input_error.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace derail::detail {

inline constexpr std::size_t largest_toml_file = std::size_t{32} << 20;
inline constexpr std::size_t most_toml_values = 500'000;
inline constexpr std::size_t deepest_toml_nesting = 8;

/// Where the user typed something: "FILE:LINE", or an option.
class Place {
 public:
  explicit Place(std::string text) : text_(std::move(text)) {}
  Place(const std::string& file, std::uint32_t line) : text_(file + ":" + std::to_string(line)) {}

  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError(text_ + ": " + std::string(why));
  }

  /// Calls `read`, and puts this place before the message of an InputError.
  decltype(auto) blame(auto read) const {
    try {
      return read();
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }

 private:
  std::string text_;
};

/// A TOML file as a flat list of keys and texts, which is all that derail's formats need.
class TomlFile {
 public:
  struct Value {
    std::string text;  ///< Of a list inside a list: its values, with spaces between.
    std::uint32_t line = 0, last_line = 0;
  };

  struct Entry {
    std::string key;  ///< In lower case, with its tables: "faults.loss".
    std::uint32_t line = 0;
    std::vector<Value> values;
    bool is_list = false;
    bool holds_tables = false;
    std::vector<std::string> path;  ///< These are the parts of its key, as they were typed.
  };

  /// Both throw InputError, with the line, for bad TOML and past the limits.
  TomlFile(std::string_view text, std::string name);
  static TomlFile read(const std::string& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// In the file's order.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// These have no values, and are in the file's order too.
  [[nodiscard]] const std::vector<Entry>& tables() const { return tables_; }
  [[nodiscard]] const Entry* find(std::string_view key) const;
  [[nodiscard]] Place place(std::uint32_t line) const { return {name_, line}; }

  /// These refuse an entry of another shape. One value may stand for a list of one.
  [[nodiscard]] const std::string& single(const Entry& entry) const;
  [[nodiscard]] const std::vector<Value>& list(const Entry& entry) const;
  [[nodiscard]] std::uint64_t count(const Entry& entry) const;

  /// Refuses the file if `key` names a version past `newest`.
  void check_version(std::string_view key, std::uint64_t newest) const;

 private:
  std::string name_;
  std::vector<Entry> entries_, tables_;
};

/// As a TOML string on one line.
std::string toml_quoted(std::string_view text);

/// Equal for keys that differ only in letter case, and in '_', '-' or ' ' between words.
std::string loose_key(std::string_view key);

}  // namespace derail::detail
