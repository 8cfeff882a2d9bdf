#include <derail/scenarios/failover/protocol.hpp>

#include <fmt/format.h>

namespace derail::scenarios::routing {
namespace {

std::string name_of(Term term) { return fmt::format("term {}", static_cast<std::uint64_t>(term)); }

}  // namespace

router::Event Offer::event(std::size_t sequence) const {
  const Item& item = batch->items[sequence];
  return {{tick, sequence}, item.type, item.payload};
}

std::string BatchId::describe() const { return fmt::format("c{}:{}", source + 1, number); }

std::string Offer::describe() const {
  const std::size_t events = batch->items.size();
  return fmt::format("{} at tick {}, {} event{}", batch->id.describe(), tick, events,
                     events == 1 ? "" : "s");
}

std::string Refused::describe() const {
  return fmt::format("{} at tick {}, try tick {}", batch.describe(), tick, fresh);
}

std::string NotHere::describe() const {
  return fmt::format("{}, try r{}", batch.describe(), owner + 1);
}

std::string Lease::describe() const {
  return term == Term{} ? "no owner" : fmt::format("r{} in {}", owner + 1, name_of(term));
}

std::string Alarm::describe() const { return name_of(term); }

std::string Ruling::describe() const {
  return fmt::format("{} {}", approved ? "succeed" : "do not succeed", name_of(term));
}

}  // namespace derail::scenarios::routing
