#include <derail/scenarios/pubsub/protocol.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <array>

namespace derail::scenarios::brokering {

std::string event_name(const broker::Event& event) {
  if (!trimmed(event.id()).empty()) return std::string(event.id());
  return fmt::format("{} (no id)", event.data());
}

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

std::string Pull::describe() const { return fmt::format("up to {}", max_events); }

std::string Events::describe() const {
  std::string text;
  for (const auto& [cursor, event] : pulled.events) {
    text += fmt::format("{} at {}, ", event_name(event), cursor.value);
  }
  return text + "floor " + to_string(pulled.position.floor);
}

std::string Acknowledge::describe() const {
  return derail::describe(events) + (seek == 0 ? "" : fmt::format(" of seek {}", seek));
}

std::string Seek::describe() const { return fmt::format("{}, {}", number, start.describe()); }

}  // namespace derail::scenarios::brokering
