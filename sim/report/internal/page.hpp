#pragma once

#include <derail/sim/report/internal/page_template.hpp>

#include <nlohmann/json.hpp>

#include <string>

namespace derail::detail {

/// Users' text reaches a page only as this JSON. With no `<` in it, it cannot end its element.
inline std::string fill(const PageTemplate& page, const nlohmann::json& data) {
  std::string html(page.before);
  for (const char byte : data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    byte == '<' ? html += "\\u003c" : html += byte;
  }
  return html += page.after;
}

}  // namespace derail::detail
