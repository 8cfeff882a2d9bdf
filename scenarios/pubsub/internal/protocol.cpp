#include <derail/scenarios/pubsub/internal/ledger.hpp>
#include <derail/scenarios/pubsub/internal/protocol.hpp>

#include <fmt/format.h>

#include <array>

namespace derail::scenarios::brokering {

std::string Publish::describe() const {
  return fmt::format("{}, {} of {}", event_name(event), event.type(),
                     event.subject_id().value_or("no subject"));
}

std::string Receipt::describe() const {
  constexpr std::array words{"accepted", "rejected", "to be tried again"};
  return fmt::format("{} {}", number, words[static_cast<std::size_t>(answer)]);
}

std::string Fetch::describe() const { return "after " + to_string(after); }

std::string Fetched::describe() const {
  std::string text = expired ? "expired " : "";
  for (const broker::Delivery& delivery : batch.events) text += event_name(delivery.event) + ", ";
  return text + "through " + to_string(batch.cursor);
}

}  // namespace derail::scenarios::brokering
