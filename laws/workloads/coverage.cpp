// Judges a history of the coverage workload. A read must show all that was known to be covered
// when it began, and may show only what some client had begun to record by its end.

#include <derail/laws/coverage/checkers.hpp>
#include <derail/laws/coverage/offset_set.hpp>
#include <derail/laws/workloads/internal/checking.hpp>
#include <derail/laws/workloads/internal/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace derail::workloads {
namespace {

using coverage::Offset;
using coverage::Range;
using coverage::Ranges;

/// What one operation says of its key: a record of its span, and a read of [0, up_to).
struct Claim {
  OperationId id = 0;
  bool is_record = false;
  Ranges covered;
  Offset up_to = 0;

  [[nodiscard]] bool covers(Offset offset) const {
    return std::ranges::any_of(
        covered, [&](Range range) { return range.start <= offset && offset < range.end; });
  }
};

class CoverageChecker {
 public:
  explicit CoverageChecker(const HistoryOf<Coverage>& history) : history_(history) {}

  // A store that loses a span has wrong gaps too. So gaps are blamed only if all else holds.
  Assessment assess() {
    Assessment result;
    std::optional<Contradiction>& found = result.contradiction;
    for (const bool with_gaps : {false, true}) {
      std::map<coverage::Key, std::vector<Claim>> claims;
      for (OperationId id = 0; id < history_.size() && !found; ++id) {
        if (with_gaps || !request_as<Coverage::Gaps>(history_, id))
          found = add(id, claims[key_of(id)]);
      }
      for (const auto& [key, of_key] : claims) {
        if (!found) found = check(of_key);
        result.shows_a_write |= std::ranges::any_of(
            of_key, [](const Claim& claim) { return !claim.is_record && !claim.covered.empty(); });
      }
      if (found && with_gaps) found->law = Coverage::gaps_law;
      if (found) return result;
    }
    found = check_finished();
    return result;
  }

 private:
  [[nodiscard]] const coverage::Key& key_of(OperationId id) const {
    return std::visit([](const auto& request) -> const coverage::Key& { return request.key; },
                      history_.request(id));
  }

  std::optional<Contradiction> add(OperationId id, std::vector<Claim>& claims) const {
    if (const auto* const record = request_as<Coverage::Record>(history_, id)) {
      claims.push_back({.id = id, .is_record = true, .covered = {record->span}});
      return std::nullopt;
    }
    if (!history_[id].succeeded()) return std::nullopt;
    const auto& listed = std::get<Ranges>(history_.reply(id));
    const auto* const gaps = request_as<Coverage::Gaps>(history_, id);
    const Offset up_to = gaps != nullptr ? gaps->up_to : std::numeric_limits<Offset>::max();
    if (const Verdict form = laws::check_ranges(key_of(id), listed, up_to); !form.holds()) {
      Violation violation = form.violation();
      violation.expected = printable(violation.expected);
      return Contradiction{Coverage::ranges_law, std::move(violation), {id}};
    }
    claims.push_back({id, false, gaps ? coverage::gaps_between(listed, up_to) : listed, up_to});
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Contradiction> check(const std::vector<Claim>& by_begin) const {
    std::vector<const Claim*> by_end;
    for (const Claim& claim : by_begin) {
      if (history_[claim.id].succeeded()) by_end.push_back(&claim);
    }
    std::ranges::sort(by_end, {}, [&](const Claim* claim) { return history_[claim->id].end; });

    laws::OffsetSet may_be_covered, must_be_covered;
    auto next = by_begin.begin();
    for (const Claim* const ended : by_end) {
      for (; next != by_begin.end() && history_[next->id].begin < history_[ended->id].end; ++next) {
        if (next->is_record && !history_[next->id].refused()) may_be_covered.add(next->covered[0]);
        if (next->is_record) continue;
        for (const Range gap : coverage::gaps_between(next->covered, next->up_to)) {
          if (const auto lost = must_be_covered.first_present(gap)) {
            return uncovered(*lost, next->id, by_end);
          }
        }
      }
      for (const Range range : ended->covered) {
        if (const auto extra = may_be_covered.first_missing(range)) {
          return unrecorded(*extra, ended->id, by_begin);
        }
        must_be_covered.add(range);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string name_of(Range range, OperationId id) const {
    return fmt::format("{} of {}", to_string(range), printable(to_string(key_of(id))));
  }

  [[nodiscard]] Contradiction uncovered(Range lost, OperationId read,
                                        const std::vector<const Claim*>& by_end) const {
    const Claim& witness = **std::ranges::find_if(
        by_end, [&](const Claim* claim) { return claim->covers(lost.start); });
    if (witness.is_record) lost.end = std::min(lost.end, witness.covered[0].end);
    return {Coverage::loss_law,
            {laws::cause::coverage_lost,
             fmt::format("{}, which {} {}, stays covered", name_of(lost, read),
                         history_.client_of(witness.id), witness.is_record ? "recorded" : "saw"),
             fmt::format("{} then finds a gap there", history_.client_of(read))},
            {witness.id, read}};
  }

  [[nodiscard]] Contradiction unrecorded(Range extra, OperationId read,
                                         const std::vector<Claim>& claims) const {
    Contradiction found{
        Coverage::only_recorded_law,
        {laws::cause::false_coverage,
         name_of(extra, read) + " is a gap, as no record of it can have taken effect",
         fmt::format("{} finds it covered", history_.client_of(read))},
        {read}};
    const auto record = std::ranges::find_if(claims, [&](const Claim& claim) {
      return history_[claim.id].refused() && claim.covers(extra.start);
    });
    if (record != claims.end()) found.operations.push_back(record->id);
    return found;
  }

  [[nodiscard]] std::optional<Contradiction> check_finished() const {
    std::map<coverage::Key, bool> is_answered;
    for (OperationId id = 0; id < history_.size(); ++id) {
      if (history_[id].is_final) is_answered[key_of(id)] |= history_[id].succeeded();
    }
    if (std::ranges::all_of(is_answered, [](const auto& key) { return key.second; })) return {};
    return unfinished(Coverage::finish_law, history_, *last_final_read(history_));
  }

  const HistoryOf<Coverage>& history_;
};

}  // namespace

Assessment assess(const HistoryOf<Coverage>& history) { return CoverageChecker(history).assess(); }

}  // namespace derail::workloads
