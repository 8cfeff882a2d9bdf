#include <derail/laws/coverage/offset_set.hpp>
#include <derail/scenarios/sinks/internal/ledger.hpp>
#include <derail/scenarios/sinks/ports.hpp>

#include <map>

namespace derail::scenarios::sinking {
namespace {

Verdict check_asked(const Node& worker, const laws::OffsetSet& asked, Span span) {
  const std::optional<Range> extra = asked.first_missing(span.range);
  if (!extra) return {};
  return broken(
      "needless write",
      fmt::format("{} writes only what the tracker has asked it for", worker.name()),
      fmt::format("it writes {}, and was not asked for {}", span.describe(), to_string(*extra)));
}

Verdict refused_without_cause(Span span, std::string cause, std::string_view unless) {
  return broken(std::move(cause),
                fmt::format("the sink takes {}, unless {}", span.describe(), unless), "it refuses");
}

}  // namespace

struct WorkerPort::Assignments {
  /// By lane.
  std::map<std::size_t, laws::OffsetSet> asked;
};

WorkerPort::WorkerPort(Node& self, const Deployment& deployment)
    : self_(self), deployment_(deployment), assignments_(std::make_unique<Assignments>()) {}

WorkerPort::~WorkerPort() = default;

void WorkerPort::on_assign(std::function<void(const Assign&)> handler) {
  self_.on<Assign>([this, handler = std::move(handler)](const Assign& assignment) {
    laws::OffsetSet& asked = assignments_->asked[assignment.lane->index];
    for (const Range gap : assignment.gaps) asked.add(gap);
    asked.add({assignment.up_to, no_end});
    handler(assignment);
  });
}

void WorkerPort::on_revoke(std::function<void(LaneRef)> handler) {
  self_.on<Revoke>([this, handler = std::move(handler)](const Revoke& order) {
    const Offset end = deployment_.options.source->peek_end(order.lane->partition);
    assignments_->asked[order.lane->index].remove_from(end);
    handler(order.lane);
  });
}

PutResult WorkerPort::put(Span span, const std::string& name, std::string records) {
  const Options& options = deployment_.options;
  const Laws& laws = deployment_.laws;
  const Probes& probes = deployment_.probes;
  const Sink& sink = *deployment_.sinks[span.lane->sink];
  laws.writes.check(check_asked(self_, assignments_->asked[span.lane->index], span));
  Ledger::Entry& entry = deployment_.ledger->putting(span.lane, name);
  probes.written_again.reach_if(entry.second != Range{});
  const bool fits = records.size() <= options.largest_object;
  // The errors of a disk can outlast the faults that caused them.
  const bool may_fail = options.on_disk || !self_.healed();

  const PutResult result =
      sink.put(self_, name, {span.range, std::move(records), span.lane->partition});

  laws.covered_is_written.check(deployment_.ledger->put_ended(span, entry, sink, result));
  if (result == PutResult::too_large && fits) {
    laws.refusals.check(refused_without_cause(span, "too large without cause", "it is too large"));
  }
  if (result == PutResult::failed && !may_fail) {
    laws.refusals.check(refused_without_cause(span, "failure without cause", "a fault strikes"));
  }
  probes.too_large.reach_if(result == PutResult::too_large);
  probes.put_failed.reach_if(result == PutResult::failed);
  return result;
}

}  // namespace derail::scenarios::sinking
