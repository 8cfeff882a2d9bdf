#include <derail/sim/case/internal/read_file.hpp>
#include <derail/sim/case/internal/toml_file.hpp>
#include <derail/sim/engine/text.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>
#include <sstream>

namespace derail::detail {
namespace {

using Entry = TomlFile::Entry;

// The length of the string or comment that `text` begins with.
std::size_t opaque_length(std::string_view text) {
  if (text[0] == '#') return std::min(text.find('\n'), text.size());
  const bool long_form = text.starts_with(std::string(3, text[0]));
  const std::string_view quote = text.substr(0, long_form ? 3 : 1);
  std::size_t at = quote.size();
  while (at < text.size() && !text.substr(at).starts_with(quote)) {
    if (text[at] == '\n' && !long_form) return at;
    at += text[at] == '\\' && quote[0] == '"' ? 2 : 1;
  }
  at = long_form ? text.find_first_not_of(quote[0], at) : at + 1;
  return std::min(at, text.size());
}

// The parser bounds neither the depth of dotted keys nor its memory, so both are checked first.
void check_limits(std::string_view text, const std::string& name) {
  if (text.size() > largest_toml_file) {
    Place(name).refuse(fmt::format("a file may have at most {} MiB", largest_toml_file >> 20));
  }
  std::size_t brackets = 0, dots = 0, values = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '[' || c == '{') ++brackets;
    if ((c == ']' || c == '}') && brackets > 0) --brackets;
    if (c == '.') ++dots;
    if (c == ',' || c == '=' || c == '\n') dots = 0;
    if (c == ',' || c == '=' || c == '[' || c == '{' || c == '.') ++values;
    const bool deep = brackets + dots > deepest_toml_nesting;
    if (deep || values > most_toml_values) {
      const auto line = std::ranges::count(text.substr(0, at), '\n') + 1;
      Place(name, static_cast<std::uint32_t>(line))
          .refuse(deep ? fmt::format("keys and lists may nest {} deep", deepest_toml_nesting)
                       : fmt::format("a file may have at most {} values", most_toml_values));
    }
    at += c == '#' || c == '"' || c == '\'' ? opaque_length(text.substr(at)) : 1;
  }
}

bool holds_tables(const toml::node& node) {
  const auto* const list = node.as_array();
  return list != nullptr ? std::any_of(list->begin(), list->end(), holds_tables) : node.is_table();
}

std::string text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) {
    // Text that is pasted from a web page has no-break spaces, which nobody can see.
    return boost::replace_all_copy(text->get(), "\u00a0", " ");
  }
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* list = node.as_array()) {
    std::vector<std::string> words;
    for (const toml::node& item : *list) words.push_back(text_of(item));
    return joined(words, " ");
  }
  std::ostringstream out;
  out << toml::toml_formatter(node);
  return out.str();
}

void flatten(const toml::table& table, const Entry& outer, std::vector<Entry>& entries,
             std::vector<Entry>& tables) {
  for (const auto& [name, node] : table) {
    const std::string key = outer.key + (outer.path.empty() ? "" : ".") + normalized(name.str());
    constexpr std::size_t longest_key = 200;
    if (key.size() > longest_key) {
      Place(*node.source().path, node.source().begin.line)
          .refuse(fmt::format("a key may have at most {} characters", longest_key));
    }
    Entry entry{key, node.source().begin.line, {}, node.is_array(), holds_tables(node), outer.path};
    entry.path.emplace_back(name.str());
    if (const auto* inner = node.as_table()) {
      flatten(*inner, entry, entries, tables);
      tables.push_back(std::move(entry));
      continue;
    }
    if (const auto* list = node.as_array()) {
      for (const toml::node& item : *list) {
        entry.values.push_back({text_of(item), item.source().begin.line, item.source().end.line});
      }
    } else {
      entry.values.push_back({text_of(node), entry.line, node.source().end.line});
    }
    entries.push_back(std::move(entry));
  }
}

// The names of a program's variables are the only keys whose spelling matters.
std::string identity_of(const Entry& entry) {
  const bool is_variable = entry.path.size() > 3 && normalized(entry.path[2]) == "env";
  return is_variable ? entry.key + "=" + entry.path.back() : loose_key(entry.key);
}

}  // namespace

TomlFile::TomlFile(std::string_view text, std::string name) : name_(std::move(name)) {
  check_limits(text, name_);
  try {
    flatten(toml::parse(text, std::string_view(name_)), {}, entries_, tables_);
  } catch (const toml::parse_error& error) {
    place(error.source().begin.line)
        .refuse(fmt::format("{}. This must be TOML, in UTF-8: `key = value`, with \"straight "
                            "quotes\" around text and durations, and commas in lists",
                            error.description()));
  }
  std::ranges::stable_sort(entries_, {}, &Entry::line);
  std::ranges::stable_sort(tables_, {}, &Entry::line);
  std::set<std::string> seen;
  for (const Entry& entry : entries_) {
    if (!seen.insert(identity_of(entry)).second) {
      place(entry.line).refuse(fmt::format("`{}` is set twice", entry.key));
    }
  }
}

TomlFile TomlFile::read(const std::string& path) {
  return {read_file(path, largest_toml_file), path};
}

const Entry* TomlFile::find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, loose_key(key),
                                       [](const Entry& entry) { return loose_key(entry.key); });
  return found == entries_.end() ? nullptr : &*found;
}

const std::string& TomlFile::single(const Entry& entry) const {
  if (entry.is_list) {
    place(entry.line).refuse(fmt::format("`{}` takes one value, not a list", entry.key));
  }
  return entry.values.front().text;
}

const std::vector<TomlFile::Value>& TomlFile::list(const Entry& entry) const {
  if (entry.holds_tables) {
    place(entry.line)
        .refuse(fmt::format("`{0}` cannot hold tables. Write it as {0} = [\"...\", \"...\"]",
                            entry.key));
  }
  return entry.values;
}

std::uint64_t TomlFile::count(const Entry& entry) const {
  const auto number = parse_integer(single(entry));
  if (number < 0) {
    place(entry.line)
        .refuse(fmt::format("`{}` must be a whole number, not `{:.80}`", entry.key, single(entry)));
  }
  return *number;
}

void TomlFile::check_version(std::string_view key, std::uint64_t newest) const {
  const Entry* const entry = find(key);
  if (entry == nullptr) return;
  const std::uint64_t version = count(*entry);
  if (version == 0) place(entry->line).refuse("versions begin at 1");
  if (version > newest) {
    place(entry->line)
        .refuse(fmt::format("this file has format version {}, from a newer derail. This one reads "
                            "version {}",
                            version, newest));
  }
}

std::string toml_quoted(std::string_view text) {
  std::ostringstream out;
  // toml++ writes bad UTF-8 in a form that it cannot read, so that is left out. The space keeps
  // it from leaving the quotes off a single word.
  const std::string valid = boost::locale::conv::utf_to_utf<char>(std::string(text) + ' ');
  out << toml::toml_formatter(toml::value(valid), toml::format_flags::allow_unicode_strings);
  std::string quoted = out.str();
  return quoted.erase(quoted.size() - 2, 1);
}

std::string loose_key(std::string_view key) { return joined(split(normalized(key), "_- "), "_"); }

}  // namespace derail::detail
