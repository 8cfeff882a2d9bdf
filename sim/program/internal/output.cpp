#include <derail/sim/engine/hash.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/internal/output.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::detail {
namespace {

constexpr std::size_t longest_quoted_line = 300;

bool is_decimal(char letter) { return letter >= '0' && letter <= '9'; }

// In "data race file.c:7 in f" or "SEGV (/lib/libc.so+0x1)", the words before the place.
std::string words_before_place(std::string_view text) {
  std::vector<std::string_view> words = split(text, " ");
  const auto is_place = [](std::string_view word) {
    return word == "in" || word.find_first_of("(/.:") != std::string_view::npos;
  };
  words.erase(std::ranges::find_if(words, is_place), words.end());
  if (!words.empty() && is_decimal(words.front().front())) return "a memory leak";
  return words.empty() ? "a sanitizer's report" : joined(words, " ");
}

}  // namespace

std::string printable(std::string_view line) {
  std::string text(line.substr(0, longest_quoted_line));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, ' ');
  return text;
}

std::string_view after_time_stamp(std::string_view line) {
  constexpr std::string_view shape = "00:00:00";
  constexpr std::size_t furthest = 48;
  const std::string_view start = line.substr(0, furthest);
  const auto stamp = std::ranges::search(start, shape, [](char letter, char wanted) {
    return wanted == ':' ? letter == ':' : is_decimal(letter);
  });
  // The names of a day and a month may come before it, but a sentence that tells a time stays
  // whole.
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const bool is_sentence =
      std::count_if(start.begin(), stamp.begin(), is_lower) > 4 && !line.starts_with('{');
  const std::size_t end = line.find_first_of(" \t\"", stamp.end() - start.begin());
  if (stamp.empty() || is_sentence || end == std::string_view::npos) return line;
  return trimmed(line.substr(line.substr(end).starts_with("\",") ? end + 2 : end));
}

std::uint64_t kind_of_line(std::string_view line) {
  constexpr int most_words = 8;
  std::uint64_t kind = 0;
  int words = 0;
  for (const std::string_view word : split(after_time_stamp(line).substr(0, 256), " \t\",:=")) {
    if (std::ranges::any_of(word, is_decimal)) continue;
    kind = combine(kind, hash_name(word));
    if (++words == most_words) break;
  }
  return kind;
}

void LastLines::add(std::string_view line) {
  if (!trimmed(line).empty()) ring_[added_++ % ring_.size()] = line.substr(0, longest_quoted_line);
}

std::vector<std::string> LastLines::lines() const {
  std::vector<std::string> kept;
  for (std::size_t i = added_ - std::min(added_, ring_.size()); i < added_; ++i) {
    kept.push_back(printable(ring_[i % ring_.size()]));
  }
  return kept;
}

std::string after_printing(std::span<const std::string> lines) {
  if (lines.empty()) return "";
  std::vector<std::string_view> last;
  for (const std::string& line : lines.last(std::min<std::size_t>(lines.size(), 2))) {
    last.push_back(trimmed(after_time_stamp(line)));
  }
  return ". It printed: " + joined(last, " / ");
}

std::string missing_calls_warning(std::span<const std::string> calls) {
  return fmt::format("derail lacks {}, so a program got an error that Linux would not have given",
                     joined(calls));
}

std::string sanitizer_finding(std::string_view line) {
  constexpr std::string_view summary = "SUMMARY: ", tool = "Sanitizer: ";
  if (line.starts_with(summary)) {
    const std::size_t at = line.find(tool);
    return at == std::string_view::npos ? "" : words_before_place(line.substr(at + tool.size()));
  }
  // This is all that g++'s UBSan prints, after a line and a column. Go's "panic: runtime error: "
  // has no number before it.
  const std::size_t at = line.find(": runtime error: ");
  if (at != std::string_view::npos && at > 0 && is_decimal(line[at - 1])) {
    const std::size_t colon = line.find_last_not_of("0123456789", at - 1);
    const bool has_column = colon != std::string_view::npos && colon > 0 && line[colon] == ':' &&
                            is_decimal(line[colon - 1]);
    if (has_column && line.find(' ') > at) return "undefined behaviour";
  }
  return line == "WARNING: DATA RACE" ? "data race" : "";
}

}  // namespace derail::detail
