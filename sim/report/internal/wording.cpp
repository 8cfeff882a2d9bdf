#include <derail/sim/report/internal/wording.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace derail::detail {
namespace {

constexpr std::string_view openers = "([{", closers = ")]}";

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

bool is_letter_or_digit(char byte) {
  const int lower = byte | 0x20;
  return (byte & 0x80) != 0 || is_digit(byte) || (lower >= 'a' && lower <= 'z');
}

// The bytes that the first `count` characters take.
std::size_t length_of(std::string_view text, std::size_t count) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (starts_character(text[i]) && count-- == 0) return i;
  }
  return text.size();
}

}  // namespace

std::size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

std::string abridged(std::string_view text, std::size_t most) {
  constexpr std::size_t longest_character = 4;
  if (text.size() <= most) return std::string(text);
  const std::size_t characters = count_characters(text);
  // Invalid UTF-8 can have any number of bytes to a character.
  if (text.size() > characters * longest_character) {
    return std::string(text.substr(0, most - 1)) + "…";
  }
  if (characters <= most) return std::string(text);
  const std::size_t tail = most / 3;
  return fmt::format("{}…{}", text.substr(0, length_of(text, most - tail - 1)),
                     text.substr(length_of(text, characters - tail)));
}

std::vector<std::string_view> words_of(std::string_view text) {
  const auto in_word = [&](std::size_t i) {
    const bool joins = std::string_view("-_.:#@").find(text[i]) != std::string_view::npos;
    return is_letter_or_digit(text[i]) ||
           (joins && i + 1 < text.size() && is_letter_or_digit(text[i + 1]));
  };
  std::vector<std::string_view> words;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_letter_or_digit(text[i])) continue;
    const std::size_t start = i;
    while (i < text.size() && in_word(i)) ++i;
    words.push_back(text.substr(start, i - start));
  }
  return words;
}

std::vector<std::string_view> ids_in(std::string_view text) {
  std::vector<std::string_view> words = words_of(text);
  std::erase_if(words, [](auto word) { return std::ranges::none_of(word, is_digit); });
  return words;
}

std::string common_form(std::span<const std::string_view> texts) {
  const std::string_view first = texts.front();
  if (std::ranges::count(texts, first) == std::ssize(texts)) return std::string(first);
  std::size_t head = first.size();
  for (const std::string_view text : texts) {
    head = std::ranges::mismatch(first.substr(0, head), text).in1 - first.begin();
  }
  while (head > 0 && is_letter_or_digit(first[head - 1])) --head;
  std::string_view tail = first.substr(head);
  for (const std::string_view text : texts) {
    const std::string_view rest = text.substr(head);
    const auto shared = std::mismatch(tail.rbegin(), tail.rend(), rest.rbegin(), rest.rend()).first;
    tail = {shared.base(), tail.end()};
  }
  while (!tail.empty() && is_letter_or_digit(tail.front())) tail.remove_prefix(1);
  // The end of `f(1) = [2]` and `f(3) = []` must not seem to close their first bracket.
  const std::size_t opening = first.substr(0, head).find_last_of(openers);
  if (opening != std::string_view::npos && !tail.empty() &&
      closers.find(tail.front()) != std::string_view::npos &&
      closers.find(tail.front()) != openers.find(first[opening])) {
    tail = {};
  }
  return fmt::format("{}…{}", first.substr(0, head), tail);
}

void add_clause(std::string& list, std::string_view clause) {
  if (!list.empty() && !clause.empty()) list += "; ";
  list += clause;
}

std::string_view heading_of(Failure::Kind kind) {
  switch (kind) {
    case Failure::Kind::stuck: return "Stuck";
    case Failure::Kind::out_of_budget: return "Out of budget";
    default: return "Law broken";
  }
}

std::string_view ending_of(const Failure& failure) {
  if (failure.kind == Failure::Kind::stuck) return "the law is still unmet";
  if (failure.kind == Failure::Kind::out_of_budget) return "the budget runs out";
  return failure.node.empty() ? "the law breaks" : "breaks the law";
}

}  // namespace derail::detail
