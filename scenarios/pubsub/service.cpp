#include <derail/scenarios/internal/parameters.hpp>
#include <derail/scenarios/pubsub/internal/broker_node.hpp>
#include <derail/scenarios/pubsub/internal/broker_service.hpp>
#include <derail/scenarios/pubsub/service.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>

namespace derail::scenarios {
namespace {

constexpr int no_size_limit = 4096;
/// An event that is not made large fits in this.
constexpr int least_size_limit = 256;

broker::Settings draw_broker_settings(World& world, Pruning pruning) {
  const auto count = [&](const char* name, int usual_most, const char* help) {
    return draw_count<std::uint32_t>(world, name, between(1, usual_most).allowing(1, 1 << 30),
                                     help);
  };
  const auto span = [&](const char* name, ParameterRange<Duration> usual, const char* help) {
    return std::chrono::ceil<std::chrono::milliseconds>(
        world.parameter(name, usual.allowing(1ms, 24h), help));
  };
  broker::Settings settings{.broker = {.record_rows = 0}, .durable = true};
  broker::Config& memory = settings.broker;
  memory.retention_window = span("retention", between(1ms, 500ms), "how long events stay buffered");
  memory.max_buffer_len = count("buffer", 16, "events that a type's buffer holds");
  memory.max_queue_len = count("queue", 8, "events that a subscription may queue");
  if (world.parameter("validation", {"enforcement", "migration"},
                      "whether an invalid event is refused or only reported") == "enforcement") {
    memory.mode = broker::Mode::enforcement;
  }
  settings.write_timeout =
      span("write_timeout", between(10ms, 40ms).timeout(), "a slower journal write is revoked");

  broker::JournalConfig& journal = settings.journal;
  journal.segment_bytes = count("segment_bytes", 2000, "the size at which a segment is closed");
  journal.segment_age = 1s * count("segment_seconds", 2, "the age at which a segment is closed");
  journal.block_bytes = world.knob("block_bytes", 4096, 1, "what a replay reads at a time");
  journal.start_after = {
      world.aged("first_cursor", 0, std::uint64_t{1} << 63, "the journal's records follow this")};
  if (pruning == Pruning::never) return settings;
  const std::string_view limit =
      world.parameter("prune_by", {"nothing", "size", "age", "both"}, "the journal's limits");
  const auto bytes = count("keep_bytes", 1000, "what pruning by size keeps");
  const auto seconds = count("keep_seconds", 2, "what pruning by age keeps");
  if (limit == "size" || limit == "both") journal.keep_bytes = bytes;
  if (limit == "age" || limit == "both") journal.keep_age = 1s * seconds;
  return settings;
}

BrokerHistory draw_broker_history(World& world, broker::Cursor start, bool is_wanted) {
  if (!is_wanted) return {start};
  const int segments = world.aged_size("old_segments", 4096, "segments from before the run");
  const int backlog = world.aged_size("backlog", 2048, "unread events from before the run");
  return {start, segments, backlog};
}

BrokerStorage draw_broker_storage(World& world, std::string_view name, bool on_disk,
                                  const BrokerOptions& options) {
  BrokerStorage storage;
  if (options.size_limit) {
    const int limit = world.knob("size_limit", no_size_limit, least_size_limit,
                                 "if below 4096, the bytes in a file on disk or a write in memory");
    if (limit < no_size_limit) storage.size_limit = limit;
  }
  const bool is_fragile =
      options.damage && world.parameter("damage", {"never", "possible"},
                                        "whether a journal on disk can be damaged") == "possible";
  if (!on_disk) {
    storage.volume = world.store<FileVolume>(fmt::format("{}-files", name));
    if (storage.size_limit) storage.volume = storage.volume->refuse_above(*storage.size_limit);
    return storage;
  }
  storage.disk = storage.size_limit ? world.disk(name, {.file_size_limit = storage.size_limit})
                                    : world.disk(name);
  if (is_fragile) {
    storage.witness = world.store<broker::Extent>(fmt::format("{}-witness", name));
    world.allow_damage({.disks = {std::string(name)}});
  }
  return storage;
}

BrokerService::Laws declare_broker_laws(World& world) {
  return {.delivery = world.always("subscribers get what they are owed, in order"),
          .cursors = world.always("cursors survive restarts"),
          .contents = world.always("the log holds what was accepted, and nothing refused"),
          .duplicates = world.always("duplicates are dropped, and nothing else"),
          .redelivery = world.always("nothing is sent again without need"),
          .expiry = world.always("only what was pruned expires"),
          .retention = world.always("a prune takes only what is past the limits"),
          .errors = world.always("each error of the broker has a cause")};
}

BrokerService::Probes declare_broker_probes(World& world, const BrokerOptions& options) {
  const auto only_if = [&](bool is_possible, std::string_view name) {
    return is_possible ? std::optional(world.sometimes(name)) : std::nullopt;
  };
  return {.duplicate = world.sometimes("a retry is known as a duplicate"),
          .rejected = world.sometimes("an event is rejected"),
          .write_failed = world.sometimes("a journal write fails"),
          .undo_failed = world.sometimes("a failed write cannot be undone"),
          .timed_out = world.sometimes("a journal write times out"),
          .revocation_failed = world.sometimes("a revocation fails"),
          .surfaced = world.sometimes("an event in doubt appears"),
          .from_journal = world.sometimes("a subscription starts in the journal"),
          .fell_back = world.sometimes("a live subscription falls back to the journal"),
          .pruned = world.sometimes("a segment is pruned"),
          .expired = world.sometimes("a subscriber is told of an expiry"),
          .torn_tail = world.sometimes("a torn tail is cut off"),
          .redelivering = world.sometimes("a subscriber restarts behind its deliveries"),
          .passed_over = world.sometimes("a cursor moves with no event delivered"),
          .overlapped = world.sometimes("two publishes overlap in the broker"),
          .too_large = only_if(options.size_limit, "an event is too large"),
          .damage_found = only_if(options.damage, "the broker finds its journal damaged")};
}

Verdict check_all_answered(const World& world, const BrokerService::Unanswered& unanswered) {
  for (const auto& [publisher, event] : unanswered) {
    if (!event) continue;
    return broken("publish never succeeds",
                  fmt::format("{} is accepted or rejected", brokering::event_name(*event)),
                  fmt::format("{} is still trying", world.name_of(publisher)));
  }
  return {};
}

}  // namespace

const BrokerService& add_broker(World& world, std::string_view name,
                                const broker::BrokerFactory& open, bool on_disk,
                                std::initializer_list<broker::CatalogEntry> types, Pruning pruning,
                                BrokerOptions options) {
  broker::Settings settings = draw_broker_settings(world, pruning);
  const BrokerStorage storage = draw_broker_storage(world, name, on_disk, options);
  // A witness, or a second try in a new segment, makes up to twice as many calls in one write.
  if (storage.witness || storage.size_limit) settings.write_timeout *= 2;
  const BrokerService& service = *world.keep<BrokerService>(BrokerService{
      .address = world.address(name),
      .open = open,
      .serve = std::move(options.serve),
      .settings = settings,
      .tasks = world.parameter("broker_tasks", between(1, 3).allowing(1, 64),
                               "how many requests the broker's node serves at once"),
      .prune_gap = world.parameter("prune_gap", between(100ms, 100ms).allowing(1ms, 24h),
                                   "the broker prunes at most once for each such span"),
      .storage = storage,
      .history = draw_broker_history(world, settings.journal.start_after,
                                     options.backlog_event != nullptr),
      .backlog_event = options.backlog_event,
      .draft = world.keep<HistoryDraft>(),
      .consumers = world.keep<std::vector<ConsumerSite>>(),
      .catalog = world.keep<broker::Catalog>(),
      .ledger = world.keep<BrokerLedger>(settings.broker),
      .segments = world.keep<SegmentLedger>(settings.journal),
      .unanswered = world.keep<BrokerService::Unanswered>(),
      .laws = declare_broker_laws(world),
      .probes = declare_broker_probes(world, options)});
  limit_latencies(world, 1min, 10s);
  world.limit({{"call_latency"},
               {"write_timeout"},
               1.0 / 5,
               "a journal write makes several calls, and one that is too slow is revoked"});
  limit_history(world, {"duration"}, "prune_gap", 2e6);
  for (const broker::CatalogEntry& type : types) {
    const auto registered = service.catalog->register_type(type);
    if (!registered) throw std::invalid_argument(to_string(registered.error()));
  }
  world.add_node(name, run_broker_node, &service);

  world.eventually("every publish is answered",
                   [&] { return check_all_answered(world, *service.unanswered); });
  world.eventually("every subscriber catches up",
                   [&] { return service.ledger->check_caught_up(); });
  return service;
}

const BrokerHistory& history_of(const BrokerService& service) { return service.history; }

std::string_view slowest_subscriber(const BrokerService& service) {
  return std::ranges::min_element(service.ledger->readers(), {}, &BrokerLedger::Reader::cursor)
      ->name;
}

}  // namespace derail::scenarios
