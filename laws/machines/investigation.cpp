#include <derail/laws/machines/internal/investigation.hpp>
#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/message.hpp>

#include <algorithm>
#include <iterator>

namespace derail::laws::machines {
namespace {

constexpr std::uint64_t most_reruns = 5'000;
// A program that gave no reply must be started again, which takes about as long as this many
// requests.
constexpr std::uint64_t cost_of_a_start = 1'000;
constexpr std::uint64_t cost_of_a_hang = 5'000;

// A request with a long reply costs as much as one request for each item in that reply.
std::uint64_t cost_of(const Transcript& tried) {
  std::uint64_t cost = tried.requests.size();
  for (const Json& reply : tried.replies) {
    const Json* const value = wire::find_field(reply, "ok");
    if (value == nullptr || !value->is_object()) continue;
    for (const Json& part : *value) cost += part.is_array() ? part.size() : 0;
  }
  return cost;
}

Transcript join(std::deque<Transcript> cases) {
  Transcript joined;
  for (Transcript& part : cases) {
    std::ranges::move(part.requests, std::back_inserter(joined.requests));
    std::ranges::move(part.replies, std::back_inserter(joined.replies));
  }
  return joined;
}

}  // namespace

Investigation::Investigation(StateMachine& machine, Runner& runner, const Mismatch& found,
                             Duration time)
    : machine_(machine),
      runner_(runner),
      found_(found),
      symptom_(found.symptom()),
      time_(time),
      error_output_(runner.error_output()) {}

Mismatch Investigation::shrink(std::uint64_t budget_while_long, const Suffices& suffices) {
  return shrink_from(found_, /*afresh=*/false, [&](const Mismatch& best) {
    return is_long(best) ? cost_ > budget_while_long : suffices && suffices(best);
  });
}

std::optional<Mismatch> Investigation::confirm_or_isolate(const Mismatch& small,
                                                          const std::deque<Transcript>& cases) {
  if (auto confirmed = confirm(small.cut)) return confirmed;
  // Sharing a process misleads if a `reset` does not clear everything.
  began_.reset();
  auto again = rerun(found_.cut, /*afresh=*/true);
  if (!again) again = rerun(join(cases), /*afresh=*/true);
  if (again) {
    const Mismatch isolated =
        shrink_from(*again, /*afresh=*/true, [](const Mismatch&) { return false; });
    if (auto confirmed = confirm(isolated.cut)) return confirmed;
  }
  return confirm(found_.cut);
}

Counterexample Investigation::describe(const Mismatch& shown) const {
  Counterexample result;
  result.requests_before_shrinking = found_.cut.requests.size();
  result.reruns = reruns_;
  result.error_output = error_output_;
  const auto& [cut, got] = shown;
  const std::size_t size = cut.requests.size();
  for (std::size_t i = 0; i < size; ++i) {
    result.history += wire::request_text(cut.requests[i], i + 1 < size ? &cut.replies[i] : &got);
    result.history += '\n';
  }
  result.difference = {size, wire::request_text(cut.requests.back()),
                       wire::to_text(cut.replies.back()), wire::to_text(got)};
  return result;
}

Mismatch Investigation::shrink_from(const Mismatch& failure, bool afresh,
                                    const Suffices& suffices) {
  using std::chrono::steady_clock;
  Mismatch best = failure;
  bool done = false;
  return machines::shrink(
      failure, machine_,
      [&](const Transcript& tried) {
        auto smaller = rerun(tried, afresh);
        // The clock starts only now, so that a slow start of the program leaves time to shrink.
        if (!began_) began_ = steady_clock::now();
        if (smaller) best = *smaller;
        done = (smaller || is_long(best)) && suffices(best);
        return smaller;
      },
      [&] {
        return done || reruns_ >= most_reruns || (began_ && steady_clock::now() - *began_ >= time_);
      });
}

std::optional<Mismatch> Investigation::rerun(const Transcript& tried, bool afresh) {
  ++reruns_;
  cost_ += cost_of(tried);
  if (afresh) runner_.start_afresh();
  auto mismatch = runner_.rerun(tried, found_.got);
  if (const std::string silence = mismatch ? wire::no_reply_cause(mismatch->got) : "";
      !silence.empty()) {
    cost_ += silence == "timeout" ? cost_of_a_hang : cost_of_a_start;
  }
  return mismatch && mismatch->symptom() == symptom_ ? mismatch : std::nullopt;
}

std::optional<Mismatch> Investigation::confirm(const Transcript& tried) {
  ++reruns_;
  cost_ += cost_of_a_start;
  auto mismatch = runner_.confirm(tried);
  if (!mismatch || wire::no_reply_cause(mismatch->got) == "start") return std::nullopt;
  // A program that dies takes unflushed replies with it, so the search may have blamed another
  // request.
  if (mismatch->symptom() != symptom_ && wire::no_reply_cause(found_.got).empty()) return {};
  error_output_ = runner_.error_output();
  return mismatch;
}

}  // namespace derail::laws::machines
