#include <derail/laws/broker/internal/codec.hpp>
#include <derail/laws/broker/internal/harness.hpp>
#include <derail/laws/broker/subject.hpp>
#include <derail/laws/internal/request.hpp>
#include <derail/model/broker/memory_files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace derail::laws {
namespace {

using namespace broker_wire;
using namespace std::string_view_literals;
using broker::Outcome;
using wire::field;
using wire::MalformedRequest;
using wire::optional_field;

template <class Value, class Encode>
Json reply(const Outcome<Value>& outcome, Encode encode_value) {
  return outcome ? wire::ok(encode_value(*outcome)) : encode(outcome.error());
}

/// For the ops whose value is null.
template <class Value>
Json reply(const Outcome<Value>& outcome) {
  return outcome ? wire::ok() : encode(outcome.error());
}

/// Each op reads all of its arguments before it changes anything.
class BrokerSubject final : public wire::Subject {
 public:
  using RigFactory =
      std::function<std::unique_ptr<Harness>(const broker::Settings&, broker::Clock)>;

  explicit BrokerSubject(RigFactory make_harness) : make_harness_(std::move(make_harness)) {}

  Json answer(const Json& request) override {
    // A stopped broker is reported below, once the request is known to be well formed.
    const std::string_view name = wire::read_op(request, "broker", /*started=*/true);
    if (name == "reset") return reset(request);

    const Op& op = find_op(name);
    for (const auto& [key, value] : request.get_ref<const Json::object_t&>()) {
      if (key == "op"sv || key == "expect"sv) continue;
      if (std::ranges::find(op.arguments, key) == op.arguments.end()) {
        throw MalformedRequest(fmt::format("`{}` takes no `{:.60}`", name, key));
      }
    }
    if (!harness_) throw MalformedRequest("no broker is running: a case starts with `reset`");
    return (this->*op.run)(request);
  }

 private:
  struct Op {
    std::string_view name;
    Json (BrokerSubject::*run)(const Json&);
    std::vector<std::string_view> arguments;
  };

  static const Op& find_op(std::string_view name) {
    static const Op ops[] = {
        {"publish",
         &BrokerSubject::publish,
         {"id", "type", "data", "subject_id", "cursor", "write", "revoke", "source",
          "datacontenttype", "time", "owner", "version", "deduplication_id", "ordering_scope",
          "correlation_id", "causation_id", "actor_id", "lifecycle_status"}},
        {"poll", &BrokerSubject::poll, {"sub", "max", "full"}},
        {"subscribe", &BrokerSubject::subscribe, {"type", "from", "subject_id", "consumer"}},
        {"advance", &BrokerSubject::advance, {"ms"}},
        {"register", &BrokerSubject::register_type, {"type", "status"}},
        {"cancel", &BrokerSubject::cancel, {"sub"}},
        {"floor", &BrokerSubject::floor, {"cursor"}},
        {"inspect", &BrokerSubject::inspect, {"what", "last"}},
        {"restart",
         &BrokerSubject::restart,
         {"torn", "retention_ms", "max_queue", "mode", "durable", "segment_bytes", "segment_s",
          "keep_s", "keep_bytes"}},
        {"prune", &BrokerSubject::prune, {}},
    };
    const auto* const found = std::ranges::find(ops, name, &Op::name);
    if (found == std::end(ops)) wire::refuse("op", "one of the broker's ops", name);
    return *found;
  }

  Json reset(const Json& request) {
    const bool durable = optional_field<bool>(request, "durable").value_or(false);
    settings_ = decode_settings(request, {.durable = durable});
    harness_.reset();
    now_ = {};
    harness_ = make_harness_(settings_, [this] { return now_; });
    return start();
  }

  Json restart(const Json& request) {
    const bool torn = optional_field<bool>(request, "torn").value_or(false);
    optional_field<bool>(request, "durable");  // Allowed, but it never changes.
    settings_ = decode_settings(request, settings_);
    if (torn) harness_->tear_journal();
    return start();
  }

  /// A refusal ends the case.
  Json start() {
    std::unique_ptr<Harness> harness = std::move(harness_);
    const Outcome<void> started = harness->start(settings_);
    if (started) harness_ = std::move(harness);
    return reply(started);
  }

  Json register_type(const Json& request) {
    return reply(harness_->register_type(decode_catalog_entry(request)));
  }

  Json advance(const Json& request) {
    // A late write needs room to be late in.
    const broker::Instant latest = broker::Instant::max() - 2 * settings_.write_timeout;
    const auto step = field<std::int64_t>(request, "ms");
    const std::chrono::milliseconds by(step);
    if (step > 0 ? now_ > latest - by : now_ < broker::Instant::min() - by) {
      wire::refuse("ms", "a step that keeps the clock within 64 bits", step);
    }
    now_ += by;
    return wire::ok();
  }

  Json publish(const Json& request) {
    const broker::Event event = decode_event(request);
    const auto cursor = optional_field<std::string>(request, "cursor");
    harness_->set_faults(decode_faults(request));
    broker::Broker& target = harness_->broker();
    const auto outcome =
        cursor ? target.publish_with_cursor(event, *cursor) : target.publish(event);
    harness_->set_faults({});
    return reply(outcome);
  }

  Json subscribe(const Json& request) {
    const broker::SubscribeRequest wanted = decode_subscribe(request);
    if (wanted.consumer && settings_.durable) {
      throw MalformedRequest("`consumer` is not for a durable broker");
    }
    return reply(harness_->broker().subscribe(wanted),
                 [](const broker::Subscription& made) { return encode(made); });
  }

  Json poll(const Json& request) {
    const auto subscription = field<std::string>(request, "sub");
    const std::size_t max_events = optional_field<std::size_t>(request, "max").value_or(100);
    const bool full = optional_field<bool>(request, "full").value_or(false);
    return reply(harness_->broker().poll(subscription, max_events),
                 [&](const broker::Batch& batch) { return encode(batch, full); });
  }

  Json cancel(const Json& request) {
    return reply(harness_->broker().cancel(field<std::string>(request, "sub")));
  }

  Json floor(const Json& request) {
    return reply(harness_->broker().seed_restart_floor(field<std::string>(request, "cursor")));
  }

  Json inspect(const Json& request) { return wire::ok(encode_records(*harness_, request)); }

  Json prune(const Json& /*request*/) {
    return reply(harness_->broker().prune(), [](std::size_t deleted) { return Json(deleted); });
  }

  RigFactory make_harness_;
  broker::Settings settings_;
  broker::Instant now_;
  std::unique_ptr<Harness> harness_;
};

std::unique_ptr<wire::Subject> component_subject(broker::BrokerFactory factory,
                                                 std::optional<std::string> folder) {
  return std::make_unique<BrokerSubject>(
      [factory = std::move(factory), folder = std::move(folder)](const broker::Settings& settings,
                                                                 broker::Clock clock) {
        std::unique_ptr<broker::Files> files = folder && settings.durable
                                                   ? scratch_files(*folder)
                                                   : std::make_unique<broker::MemoryFiles>();
        return component_harness(factory, std::move(files), std::move(clock));
      });
}

}  // namespace

std::unique_ptr<wire::Subject> broker_subject() { return broker_subject(broker::open_broker); }

std::unique_ptr<wire::Subject> broker_subject(broker::BrokerFactory factory) {
  return component_subject(std::move(factory), std::nullopt);
}

std::unique_ptr<wire::Subject> broker_subject_on_disk(std::string folder,
                                                      broker::BrokerFactory factory) {
  return component_subject(std::move(factory), std::move(folder));
}

std::unique_ptr<wire::Subject> broker_reference_subject() {
  return std::make_unique<BrokerSubject>([](const broker::Settings&, broker::Clock clock) {
    return reference_harness(std::move(clock));
  });
}

}  // namespace derail::laws
