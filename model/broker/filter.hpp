#pragma once

#include <derail/model/broker/event.hpp>

#include <optional>
#include <string>

namespace derail::broker {

/// Chooses events. A field left empty lets any through.
struct Filter {
  std::optional<std::string> type;
  std::optional<std::string> subject_id;

  /// Takes an Event, or anything else with its `type` and `subject_id`.
  [[nodiscard]] bool matches(const auto& event) const {
    return (!type || event.type() == *type) && (!subject_id || event.subject_id() == *subject_id);
  }
};

}  // namespace derail::broker
