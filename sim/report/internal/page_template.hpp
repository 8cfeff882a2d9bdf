#pragma once

#include <string_view>

namespace derail::detail {

/// A page from web/, on either side of its data.
struct PageTemplate {
  std::string_view before, after;
};

extern const PageTemplate failure_template;
extern const PageTemplate dashboard_template;

}  // namespace derail::detail
