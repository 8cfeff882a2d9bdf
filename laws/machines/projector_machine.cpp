#include <derail/laws/machines/internal/machine.hpp>

#include <algorithm>
#include <array>
#include <map>

namespace derail::laws::machines {
namespace {

using namespace std::string_literals;

using Ids = std::vector<std::uint64_t>;
using Texts = std::vector<std::string>;

constexpr std::array store_calls = {"read_changes", "read_dead_letters", "set_cursor", "mark",
                                    "clear"};
constexpr std::int64_t default_interval = 60'000;
constexpr int default_attempts = 5;
// Times stay within half the range, so that no sum of two overflows.
constexpr std::int64_t latest_time = i64_max / 2;

Texts lookalike_texts(Chooser& draw) {
  return draw.pick<Texts>({{"a"},
                           {"a", "b"},
                           {"a", "b"},
                           {"a", "b", "c"},
                           {"a", "b", "c", "d", "e"},
                           {"a", "A", "a "},
                           {"", "1", "01"},
                           {"a\0b"s, "a\0c"s, "\u00e9'\""}});
}

class ProjectorMachine final : public Machine {
 public:
  ProjectorMachine(Chooser& draw, std::uint64_t case_number)
      : mix_(draw, {22, 30, 5, 4, 8, 7, 14, 6, 6}),
        keys_(lookalike_texts(draw)),
        values_(lookalike_texts(draw)),
        limits_(draw.pick<Ids>({{1}, {2}, {1, 2}, {8}, {0, 1, 2}, {0, 1, 2, 3, 8, 256}, {2, 3}})),
        final_rate_(draw.pick({20, 50, 90})),
        poison_rate_(draw.pick({0, 60, 90, 100})),
        flake_rate_(draw.rate() + 5),
        steady_rate_(draw.pick({10, 50, 90})),
        long_backlog_(case_number % 128 == 60) {
    if (draw.percent(85)) attempts_ = draw.pick({0, 0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 7});
    if (draw.percent(75))
      interval_ = draw.pick<std::int64_t>({0, 0, 0, 0, 1, 10, 1000, 0x1'0000'0000});
    const std::uint64_t first_id =
        draw.percent(80) ? 1 : draw.pick<std::uint64_t>({0, 0xffff'fffe, 1ULL << 53, i64_max - 8});
    for (int i = draw.pick({1, 2, 2, 3, 3, 4, 5, 8}); i-- > 0;) {
      ids_.push_back(first_id + i);
      if (draw.percent(50)) poisoned_.push_back(first_id + i);
    }
    for (int& rate : failure_rates_) rate = draw.rate();
    failure_rates_[0] /= 4;  // A failed read hides everything else.
    if (draw.percent(15)) limits_.push_back(draw.plenty());
    if (draw.percent(20))
      times_[0] = static_cast<std::int64_t>(std::min<std::uint64_t>(draw.edge(), latest_time / 2));
  }

  Requests opening(Chooser& draw) const override {
    Json reset = op("reset", "component", "projector");
    if (attempts_) reset["max_attempts"] = *attempts_;
    if (interval_) reset["sweep_interval_ms"] = *interval_;
    Requests requests = just(std::move(reset));
    if (long_backlog_) {
      for (std::uint64_t id = 300; id > 0; --id) requests.push_back(fresh_put(draw, id));
      requests.push_back(pass(draw, draw.pick({256, 257, 1000}), {}));
    }
    return requests;
  }

  Requests next(Chooser& draw, std::size_t step) const override {
    switch (mix_.choose(draw, step)) {
      case 0: return just(put(draw));
      case 1: return just(project(draw));
      case 2: {
        const int passes = draw.between(2, std::max(2, attempts()) + 1);
        return Requests(passes, project(draw));
      }
      case 3: return just(op("restart"));
      case 4: return just(prune(draw));
      case 5: return just(peer_mark(draw));
      case 6: return just(op("inspect"));
      case 7: return retries(draw);
      default: return sweeps(draw);
    }
  }

  // Pruning shows which rows are final, which nothing else does.
  Requests closing() const override { return {op("inspect"), op("prune")}; }

  void observe(const Json& request, const Json& reply) override {
    if (op_of(request) == "project") times_.push_back(request["now_ms"]);
    if (op_of(request) == "put") {
      last_puts_[request["id"]] = request;
      sequences_.push_back(reply["ok"]);
    }
  }

 private:
  std::int64_t interval() const { return interval_.value_or(default_interval); }
  int attempts() const { return std::max(1, attempts_.value_or(default_attempts)); }

  Json fresh_put(Chooser& draw, std::uint64_t id) const {
    Json request = op("put", "id", id);
    request["key"] = draw.among(keys_);
    request["value"] =
        draw.percent(50) ? draw.among(values_) : "v" + std::to_string(draw.below(100));
    request["final"] = draw.percent(final_rate_);
    return request;
  }

  Json put(Chooser& draw) const {
    const std::uint64_t id = draw.among(ids_);
    Json fresh = fresh_put(draw, id);
    const auto last = last_puts_.find(id);
    if (last == last_puts_.end() || draw.percent(50)) return fresh;
    Json again = last->second;
    const char* changed = draw.pick({"id", "key", "value", "final"});
    again[changed] = changed == "final"s ? Json(again["final"] == false) : fresh[changed];
    return again;
  }

  // Near the moment when a sweep falls due, counted from an earlier pass or from 0.
  std::int64_t now(Chooser& draw) const {
    const std::int64_t due = interval();
    if (draw.percent(steady_rate_)) return std::min(times_.back() + due, latest_time);
    const std::int64_t since = draw.percent(10) ? 0 : draw.recent(times_);
    const auto wait = draw.pick<std::int64_t>({due - 1, due, due + 1, due / 2, 0, 1, -1, -due});
    return std::clamp<std::int64_t>(since + wait, 0, latest_time);
  }

  Json pass(Chooser& draw, std::uint64_t limit, const Ids& failing) const {
    Json request = op("project", "limit", limit);
    request["now_ms"] = now(draw);
    if (!failing.empty()) request["fail_rows"] = failing;
    return request;
  }

  Json project(Chooser& draw) const {
    Ids failing;
    for (const std::uint64_t id : ids_) {
      const bool poisoned = std::ranges::count(poisoned_, id) != 0;
      if (draw.percent(poisoned ? poison_rate_ : flake_rate_)) failing.push_back(id);
    }
    const std::uint64_t limit = draw.percent(90) ? draw.among(limits_) : draw.below(4);
    Json request = pass(draw, limit, failing);
    for (std::size_t call = 0; call < store_calls.size(); ++call) {
      if (draw.percent(failure_rates_[call] + 1)) request["fail"].push_back(store_calls[call]);
    }
    return request;
  }

  // Passes over one row that keeps failing, broken by all that may or may not end its streak.
  Requests retries(Chooser& draw) const {
    const std::uint64_t id = draw.among(ids_);
    Requests requests = just(pass(draw, 256, {}));
    if (draw.percent(60)) requests.push_back(fresh_put(draw, draw.among(ids_)));
    requests.push_back(fresh_put(draw, id));
    for (int passes = attempts() + draw.between(1, 3); passes > 0; --passes) {
      const bool fails = draw.percent(75);
      const std::uint64_t limit = draw.percent(12) ? 0 : 8;
      Json& request = requests.emplace_back(pass(draw, limit, fails ? Ids{id} : Ids{}));
      // Unless its cursor is refused, a pass that succeeds leaves the row behind.
      if (!fails || draw.percent(40)) request["fail"].push_back("set_cursor");
      if (draw.percent(20)) request["fail"].push_back("mark");
      if (draw.percent(10)) requests.push_back(draw.percent(50) ? op("restart") : put(draw));
    }
    requests.push_back(op("inspect"));
    return requests;
  }

  // Dead letters, then sweeps that each fall due and page through them.
  Requests sweeps(Chooser& draw) const {
    Requests requests = draw.percent(70) ? dead_letters(draw) : Requests();
    const std::uint64_t usual_limit = draw.pick({1, 1, 2});
    std::int64_t time = times_.back();
    for (int count = draw.between(3, 6); count > 0; --count) {
      const std::uint64_t limit = draw.percent(70) ? usual_limit : draw.below(4);
      Json& request =
          requests.emplace_back(draw.percent(75) ? pass(draw, limit, ids_) : project(draw));
      time = std::min(time + interval() - draw.pick({0, 0, 0, 0, 0, 0, 1}), latest_time);
      request["now_ms"] = time = std::max<std::int64_t>(time, 0);
      if (draw.percent(15)) request["fail"] = Texts{"read_dead_letters"};
      if (draw.percent(12)) requests.push_back(draw.percent(60) ? op("restart") : put(draw));
    }
    requests.push_back(op("inspect"));
    return requests;
  }

  // Writes some rows and fails them until all are dead letters.
  Requests dead_letters(Chooser& draw) const {
    Requests requests;
    for (const std::uint64_t id : ids_) {
      if (requests.size() * attempts() < 8 && draw.percent(75))
        requests.push_back(fresh_put(draw, id));
    }
    const std::size_t passes = requests.size() * (attempts() - 1) + 1;
    Json failing = pass(draw, 256, ids_);
    failing["now_ms"] = times_.back();
    requests.insert(requests.end(), passes, failing);
    return requests;
  }

  Json prune(Chooser& draw) const {
    if (draw.percent(45)) return op("prune");
    const std::uint64_t known = draw.recent(sequences_);
    const std::uint64_t ahead = draw.plenty();
    return op(
        "prune", "peer_cursor",
        draw.pick<std::uint64_t>({0, known, known, known + 1, known - (known > 0 ? 1 : 0), ahead}));
  }

  Json peer_mark(Chooser& draw) const {
    Json request = op("peer_mark", "id", draw.percent(92) ? draw.among(ids_) : 999);
    request["set"] = draw.percent(55);
    return request;
  }

  Mix mix_;
  Texts keys_;
  Texts values_;
  Ids limits_;
  int final_rate_;
  int poison_rate_;
  int flake_rate_;
  int steady_rate_;
  bool long_backlog_;
  std::optional<int> attempts_;
  std::optional<std::int64_t> interval_;
  Ids ids_;
  Ids poisoned_;
  std::array<int, store_calls.size()> failure_rates_{};

  std::vector<std::int64_t> times_ = {0};
  std::vector<std::uint64_t> sequences_ = {0};
  std::map<std::uint64_t, Json> last_puts_;
};

// The case with dead letters made in fewer passes.
std::vector<Requests> with_fewer_attempts(const Transcript& original) {
  std::vector<Requests> simpler;
  const Json& reset = original.requests[0];
  const int attempts = reset.value("max_attempts", default_attempts);
  if (attempts < 2) return simpler;
  for (const int fewer : {1, attempts - 1}) {
    // Keeps the last `fewer` of each streak of passes that fail some row.
    Requests& kept = simpler.emplace_back();
    int streak = 0;
    for (const Json& request : original.requests) {
      streak = request.contains("fail_rows") ? streak % attempts + 1 : 0;
      if (streak == 0 || streak > attempts - fewer || &request == &original.requests.back()) {
        kept.push_back(request);
      }
    }
    kept[0]["max_attempts"] = fewer;
    if (kept.size() == original.requests.size()) simpler.pop_back();
  }
  return simpler;
}

}  // namespace

Grammar projector_grammar() {
  return {.make_machine = [](Chooser& draw, std::uint64_t case_number) -> std::unique_ptr<Machine> {
            return std::make_unique<ProjectorMachine>(draw, case_number);
          },
          .optional_arguments = {"max_attempts", "sweep_interval_ms", "fail_rows", "fail",
                                 "peer_cursor"},
          .text_arguments = {"key", "value"},
          .tallies = {{"project", "max_attempts"}, {"put", "limit"}, {"put", "peer_cursor"}},
          .variants = {with_fewer_attempts}};
}

}  // namespace derail::laws::machines
