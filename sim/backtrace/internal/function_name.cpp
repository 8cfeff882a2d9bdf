#include <derail/sim/backtrace/internal/function_name.hpp>

#include <boost/algorithm/string/erase.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace derail::detail {
namespace {

// Drops the return type, the template arguments, the ABI tags and all from the parameters on.
std::string qualified_name(std::string_view signature) {
  constexpr std::string_view keyword = "operator";
  std::string name;
  int depth = 0;
  for (std::size_t i = 0; i < signature.size(); ++i) {
    const char letter = signature[i];
    if (depth == 0 && (name == keyword || name.ends_with("::operator"))) {
      const std::size_t end = signature.find('(', i + 1);
      if (letter != '_' && std::isalnum(letter) == 0) return name += signature.substr(i, end - i);
    }
    if (letter == '<' || letter == '[') {
      ++depth;
    } else if (letter == '>' || letter == ']') {
      --depth;
    } else if (depth == 0) {
      if (letter == '(') break;
      name += letter;
      if (letter == ' ' || letter == '*' || letter == '&') name.clear();
    }
  }
  return name;
}

// The template argument that names the first lambda, or nothing.
std::string_view first_lambda(std::string_view signature) {
  const std::size_t end =
      std::min({signature.find("::{lambda"), signature.find("::$_"), signature.find("::'lambda")});
  if (end == std::string_view::npos) return "";
  std::size_t start = end;
  for (int depth = 0; start > 0; --start) {
    const char letter = signature[start - 1];
    if (letter == '>' || letter == ')') ++depth;
    if (letter == '<' || letter == '(') --depth;
    if (depth < 0 || (depth == 0 && letter == ',')) break;
  }
  return signature.substr(start, end - start);
}

// The demangler of libstdc++ 12 gives up on the constraints that clang puts in a symbol. There, a
// function's name, also that around a lambda, is a Z and then parts that begin with their lengths.
std::string first_own_name(std::string_view symbol) {
  for (std::size_t at = symbol.find('Z'); at < symbol.size(); at = symbol.find('Z', at)) {
    at = std::min(symbol.find_first_not_of("NKL", at + 1), symbol.size());
    std::string name;
    for (std::size_t size = 0; at < symbol.size(); at += size) {
      const auto [end, error] =
          std::from_chars(symbol.data() + at, symbol.data() + symbol.size(), size);
      if (error != std::errc()) break;
      at = end - symbol.data();
      const std::string_view part = symbol.substr(at, size);
      if (!part.starts_with("_GLOBAL__N")) (name += name.empty() ? "" : "::") += part;
    }
    if (!name.empty() && !is_framework_function(name)) return name;
  }
  return std::string(symbol);
}

}  // namespace

std::string short_function_name(std::string_view signature) {
  if (signature.starts_with("_Z")) return first_own_name(signature);
  std::string text(signature);
  boost::erase_all(text, "(anonymous namespace)::");
  boost::erase_all(text, "{anonymous}::");
  const std::string name = qualified_name(text);
  const std::string_view lambda = is_framework_function(name) ? first_lambda(text) : "";
  return lambda.empty() ? name : qualified_name(lambda);
}

bool is_framework_function(std::string_view name) {
  constexpr std::array prefixes{
      "_",     "std::",           "testing::",       "boost::context", "make_fcontext",
      "fmt::", "derail::detail:", "derail::World::", "derail::Node::"};
  return std::ranges::any_of(prefixes, [&](const char* start) { return name.starts_with(start); });
}

}  // namespace derail::detail
