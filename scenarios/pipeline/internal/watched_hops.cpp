#include <derail/laws/cursor/causes.hpp>
#include <derail/scenarios/internal/answers.hpp>
#include <derail/scenarios/internal/parameters.hpp>
#include <derail/scenarios/pipeline/internal/watched_hops.hpp>
#include <derail/scenarios/pubsub/clients.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace derail::scenarios::piping {
namespace {

/// The highest cursor that a relay has been told is saved.
struct ConfirmedCursor {
  std::uint32_t next = 0;
  StepRef step;

  Verdict check_may_publish(std::string_view relay, const Entry& entry) const {
    if (entry.index >= next) return {};
    const std::string first = Entry{entry.gateway, next}.key();
    return broken(laws::cause::needless_redelivery,
                  fmt::format("{} goes on at {}, where its saved cursor is", relay, first),
                  fmt::format("it publishes {}, which is behind that", entry.key()))
        .citing(step, fmt::format("all before {} now counts as published", first));
  }
};

/// What every life of one relay shares.
struct RelayPlace {
  std::uint32_t gateway;
  Store<SavedState> station;
  Store<std::uint32_t> cursor;
  const BrokerService* service;
  brokering::PublisherRole publisher;
  Kept<ConfirmedCursor> saved;
  Kept<std::uint32_t> first_unpublished;
  Law bounded_repeats;
};

class WatchedRelayLinks final : public RelayLinks {
 public:
  WatchedRelayLinks(Node& self, const RelayPlace& place)
      : self_(self), place_(place), publisher_(self, *place.service, place.publisher) {}

  std::optional<Entry> read(std::uint32_t index) override {
    const auto line_at = [](const SavedState& state, std::uint32_t at) {
      return at < state.log.size() ? to_string(state.log[at]->id) : "";
    };
    std::string line = place_.station.read("read", line_at, index).value_or("");
    if (line.empty()) return std::nullopt;
    return Entry{place_.gateway, index, std::move(line)};
  }

  void publish(const Entry& entry) override {
    if (entry.index < *place_.first_unpublished) {
      place_.bounded_repeats.check(place_.saved->check_may_publish(self_.name(), entry));
    } else {
      *place_.first_unpublished = entry.index + 1;
    }
    publisher_.publish(static_cast<int>(entry.index), event_of(entry));
  }

  std::optional<std::uint32_t> load_cursor() override {
    const auto next =
        answer_of(place_.cursor.read("load", [](std::uint32_t held) { return held; }));
    if (next && self_.restarts() > 0)
      self_.landmark("resumes at g{}:{}", place_.gateway + 1, *next);
    return next;
  }

  bool save_cursor(std::uint32_t next) override {
    const auto raise = [](std::uint32_t& held, std::uint32_t to) { held = std::max(held, to); };
    if (!place_.cursor.write("save", raise, next)) return false;
    if (next > place_.saved->next) *place_.saved = {next, this_step()};
    return true;
  }

 private:
  Node& self_;
  const RelayPlace& place_;
  Publisher publisher_;
};

/// How far the routers' observer has got in one gateway's log.
struct MetEntries {
  std::uint32_t count = 0;
  StepRef last;

  Verdict meet(const Entry& entry) {
    if (entry.index > count) {
      return broken("entry skipped",
                    fmt::format("the observer meets {} next", Entry{entry.gateway, count}.key()),
                    fmt::format("it meets {} first", entry.key()))
          .citing(last, "it meets the entry before");
    }
    if (entry.index == count) *this = {count + 1, this_step()};
    return {};
  }
};

}  // namespace

void add_relays(World& world, const PipelineParts& parts, const Stations& stations,
                const BrokerService& service) {
  const Law bounded_repeats = world.always("a relay repeats nothing behind its confirmed cursor");
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    const std::string name = fmt::format("relay{}", gateway + 1);
    const RelayPlace place{.gateway = gateway,
                           .station = stations.stores[gateway],
                           .cursor = world.store<std::uint32_t>(name + "-cursor"),
                           .service = &service,
                           .publisher = parts.broker.publisher,
                           .saved = world.keep<ConfirmedCursor>(),
                           .first_unpublished = world.keep<std::uint32_t>(),
                           .bounded_repeats = bounded_repeats};
    world.add_node(name, [place, run = parts.run_relay](Node& self) {
      WatchedRelayLinks links(self, place);
      run(self, links);
    });
  }
}

routing::Effect watched_hand_over(World& world, const PipelineParts& parts) {
  const Address warehouse = world.address("warehouse");
  const Law in_order =
      world.always("entries first reach the routers' observer in their log's order");
  const Duration put_patience =
      world.parameter("put_patience", between(50ms, 50ms).allowing(1ms, 1h).timeout().slow_above(),
                      "how long a router waits for the warehouse");
  limit_timeout(world, "put_patience", 0.01, 10);
  const auto met = world.keep<std::array<MetEntries, gateways>>();
  return [=, hand_over = parts.hand_over](Node& self, std::uint32_t observer,
                                          const router::Event& event) -> router::Status {
    if (observer != 1) return {};
    const Entry entry = Entry::parse(event.payload.bytes());
    in_order.check((*met)[entry.gateway].meet(entry));
    return hand_over(self, warehouse, entry, put_patience);
  };
}

}  // namespace derail::scenarios::piping
