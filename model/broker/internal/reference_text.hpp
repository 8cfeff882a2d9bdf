#pragma once

#include <derail/model/broker/cursor.hpp>
#include <derail/model/broker/event.hpp>
#include <derail/model/broker/records.hpp>

#include <optional>
#include <string_view>
#include <vector>

// The reference model's own reading of text, so that a slip in the broker's shows up.
namespace derail::broker::reference {

bool blank(std::string_view text);
std::optional<Cursor> read_cursor(std::string_view text);

/// Hints are left empty: the contract does not word them.
std::vector<Diagnostic> broken_rules(const Envelope& event);

}  // namespace derail::broker::reference
