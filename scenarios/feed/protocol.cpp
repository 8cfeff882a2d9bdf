#include <derail/scenarios/feed/protocol.hpp>

#include <fmt/compile.h>

#include <utility>

namespace derail::scenarios::feeding {

projector::Content Write::content(std::string_view writer) const {
  std::string value = fmt::format(FMT_COMPILE("{}.{}"), writer, id);
  if (size > value.size()) value.resize(size, '_');
  return {.key = fmt::format(FMT_COMPILE("k{}"), key), .value = std::move(value), .final = final};
}

std::string Write::describe() const {
  return fmt::format("{} of row {}{}{}", id, row, size > 0 ? fmt::format(", {} bytes", size) : "",
                     final ? ", final" : "");
}

std::string Written::describe() const {
  return fmt::format("{}{}", id, too_large ? ", too large" : "");
}

}  // namespace derail::scenarios::feeding
