#include <derail/scenarios/sinks/internal/ledger.hpp>
#include <derail/scenarios/sinks/internal/watched_store.hpp>

#include <algorithm>
#include <stdexcept>

namespace derail::scenarios::sinking {
namespace {

using coverage::Key;
using Read = Result<Ranges, coverage::Error>;
using Request = laws::RefusalCauses::Request;

class WatchedStore final : public coverage::CoverageStore {
 public:
  WatchedStore(CoveragePointer store, const Deployment& deployment)
      : store_(std::move(store)), deployment_(deployment) {}

  coverage::Status record(const Key& key, Range range) override {
    const Span span{lane_of(key), range};
    laws().covered_is_written.check(ledger().recording(span));
    const Request request = ledger().store_failures().begin_request();
    const std::uint64_t number = ++records_begun_;
    coverage::Status status = store_->record(key, range);
    if (!status) {
      check_refusal(request, "record", span.lane, status.error());
      deployment_.probes.record_failed.reach();
      return status;
    }
    ledger().recorded(span);
    if (deployment_.options.connections > 1) {
      deployment_.probes.record_overtaken.reach_if(number < latest_recorded_);
      latest_recorded_ = std::max(latest_recorded_, number);
    }
    return status;
  }

  [[nodiscard]] Read covered(const Key& key) const override {
    const LaneRef lane = lane_of(key);
    Read covered = read(lane, no_end, [&] { return store_->covered(key); });
    if (!covered) return covered;
    deployment_.probes.out_of_order.reach_if(covered->size() > 1);
    laws().gaps_are_exact.check(about("covered", *covered, ledger().saw_covered(lane, *covered)));
    return covered;
  }

  [[nodiscard]] Read gaps(const Key& key, Offset up_to) const override {
    const LaneRef lane = lane_of(key);
    Read gaps = read(lane, up_to, [&] { return store_->gaps(key, up_to); });
    if (!gaps) {
      deployment_.probes.read_failed.reach();
      return gaps;
    }
    const Law& law = laws().gaps_are_exact;
    law.observe(lane->index, up_to);
    for (const Range gap : *gaps) law.observe(gap.start, gap.end);
    law.check(about("gaps", *gaps, ledger().saw_gaps(lane, up_to, *gaps)));
    return gaps;
  }

 private:
  [[nodiscard]] const Laws& laws() const { return deployment_.laws; }
  [[nodiscard]] Ledger& ledger() const { return *deployment_.ledger; }

  // A story shows the calls below a wrapper, so only this says what the wrapper made of them.
  static Verdict about(std::string_view call, const Ranges& answer, Verdict verdict) {
    if (verdict.holds()) return verdict;
    const auto& [cause, expected, actual] = verdict.violation();
    return broken(
        cause, expected,
        fmt::format("{}, as the tracker's `{}` gives {}", actual, call, describe(answer)));
  }

  // A caller nearly always passes the lane's own key, which its address tells at once.
  [[nodiscard]] LaneRef lane_of(const Key& key) const {
    const std::vector<Lane>& lanes = deployment_.lanes;
    const auto address_of_key = [](const Lane& lane) { return &lane.key; };
    auto found = std::ranges::lower_bound(lanes, &key, {}, address_of_key);
    if (found != lanes.end() && &found->key == &key) return *found;
    found = std::ranges::find(lanes, key, &Lane::key);
    if (found == lanes.end()) throw std::invalid_argument("no lane is named " + to_string(key));
    return *found;
  }

  Read read(LaneRef lane, Offset up_to, auto call) const {
    ledger().reading(lane, up_to);
    const Request request = ledger().store_failures().begin_request();
    Read answer = call();
    ledger().read_ended(lane);
    if (!answer) check_refusal(request, "read", lane, answer.error());
    return answer;
  }

  // Which faults a store on disk has met cannot be seen from here.
  void check_refusal(Request request, std::string_view call, LaneRef lane,
                     const coverage::Error& error) const {
    const laws::RefusalCauses& causes = ledger().store_failures();
    if (deployment_.options.on_disk || causes.has_cause(request)) return;
    laws().refusals.check(causes.refused(request, fmt::format("a {} of {}", call, lane.describe()),
                                         "failure", to_string(error)));
  }

  CoveragePointer store_;
  const Deployment& deployment_;
  std::uint64_t records_begun_ = 0;
  std::uint64_t latest_recorded_ = 0;
};

}  // namespace

CoveragePointer watched(CoveragePointer store, const Deployment& deployment) {
  return std::make_shared<WatchedStore>(std::move(store), deployment);
}

}  // namespace derail::scenarios::sinking
