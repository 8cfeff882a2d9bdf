#pragma once

#include <derail/sim/world/run.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Small operations on the texts of steps.
namespace derail::detail {

inline bool is_digit(char character) { return character >= '0' && character <= '9'; }

std::size_t count_characters(std::string_view text);

/// At most `most` characters. The middle goes, since a step's outcome is at its end.
std::string abridged(std::string_view text, std::size_t most);

/// The names and numbers in `text`: "a:3", "router-1", "17".
std::vector<std::string_view> words_of(std::string_view text);

/// Those of the words that have a digit in them.
std::vector<std::string_view> ids_in(std::string_view text);

/// What the texts share at both ends, in whole words: "Put{…}".
std::string common_form(std::span<const std::string_view> texts);

/// Adds a clause to a list of them, unless it is empty.
void add_clause(std::string& list, std::string_view clause);

/// Such as "Law broken" or "Stuck".
std::string_view heading_of(Failure::Kind kind);

/// The words of a story's last line, such as "breaks the law".
std::string_view ending_of(const Failure& failure);

}  // namespace derail::detail
