#include <derail/laws/machines/internal/machine.hpp>

#include <algorithm>
#include <array>
#include <optional>

namespace derail::laws::machines {
namespace {

using namespace std::string_literals;

using Position = std::array<std::uint64_t, 2>;
using Codes = std::vector<std::uint32_t>;
using Payloads = std::vector<std::string>;

struct Event {
  Position at{};
  std::uint32_t type = 0;
  std::string payload;
};

// Payloads that a weak identity would take for one.
Payloads lookalike_payloads(Chooser& draw) {
  const std::string pad(draw.pick({8, 20, 70, 300}), 'x');
  return draw.pick<Payloads>({{"a", "b"},
                              {"a", "b", ""},
                              {"a", "A"},
                              {"a", "a ", " a"},
                              {"ab", "ba"},
                              {"Aa", "BB"},
                              {"a", "1a"},
                              {"a", "a\0"s, "a\0b"s},
                              {"\u00e9", "e\u0301", "\u00e8"},
                              {pad + "1", pad + "2"},
                              {pad + "1" + pad, pad + "2" + pad}});
}

Json auto_promote(Chooser& draw) {
  constexpr std::uint64_t hour = 3'600'000;
  const char* policy =
      draw.pick({"after_60min", "after_60min", "after_60min", "threshold_hsm", "manual"});
  if (draw.percent(20)) {
    policy = draw.pick({"", "Manual", "manual ", " manual", "AFTER_60MIN", "after_60min\n",
                        "after_30min", "after_60", "after_60mins", "threshold", "Threshold_HSM",
                        "threshold-hsm"});
  }
  Json request = op("auto_promote", "policy", policy);
  const std::uint64_t edge = draw.edge();
  request["down_ms"] =
      draw.pick<std::uint64_t>({0, 3600, 60'000, hour - 1000, hour - 1, hour - 1, hour, hour,
                                hour + 1, hour + 1000, 2 * hour, 0x1'0000'0000, edge});
  Json& health = request["health"] = Json::array();
  for (int channels = draw.pick({0, 1, 2, 2, 2, 3, 3, 4, 6}); channels > 0; --channels) {
    health.push_back(draw.pick({"Healthy", "Healthy", "Healthy", "Healthy", "Failing", "Unknown"}));
  }
  request["threshold_ready"] = draw.percent(50);
  return request;
}

class RouterMachine final : public Machine {
 public:
  explicit RouterMachine(Chooser& draw)
      : mix_(draw, {60, 5, 4, 4, 1, 3, 7, 10}),
        codes_(draw.pick<Codes>({{1},
                                 {1, 2},
                                 {1, 2},
                                 {0, 1, 2},
                                 {1, 11},
                                 {7, 65'543},
                                 {1, 257, 65},
                                 {0, 0x8000'0000, 0xffff'ffff}})),
        payloads_(lookalike_payloads(draw)),
        failure_rate_(draw.pick({0, 10, 25, 25, 50})),
        disorder_rate_(draw.pick({10, 35, 35, 60})),
        new_tick_rate_(draw.pick({5, 30, 60})),
        untracked_rate_(draw.rate() + 10),
        head_start_rate_(draw.rate() + 5) {
    for (std::uint64_t& part : origin_) {
      const std::uint64_t edge = draw.percent(30) ? u64_max : draw.edge();
      const std::uint64_t step = draw.below(3);
      part = draw.percent(40) ? edge - step : step;
    }
    latest_ = origin_;
  }

  Requests opening(Chooser& draw) const override {
    Requests requests = just(op("reset", "component", "router"));
    for (int count = draw.pick({0, 1, 1, 2, 2, 3, 3, 5}); count > 0; --count) {
      requests.push_back(registration(draw));
    }
    if (draw.percent(80)) requests.push_back(op("promote"));
    return requests;
  }

  Requests next(Chooser& draw, std::size_t step) const override {
    // Little happens in the other two states, so a case does not stay there long.
    if (state_ == "Passive" && draw.percent(55)) return just(with_failures(draw, op("promote")));
    if (state_ == "Draining" && draw.percent(40)) {
      return just(with_failures(draw, op(draw.pick({"promote", "demote", "drain"}))));
    }
    if (state_ == "Draining" && draw.percent(15)) return just(auto_promote(draw));
    if (state_ == "Draining" && draw.percent(35)) return just(op("restart"));
    switch (mix_.choose(draw, step)) {
      case 0: return just(dispatch(draw));
      case 1: return just(registration(draw));
      case 2: return just(with_failures(draw, op("promote")));
      case 3: return just(with_failures(draw, op("demote")));
      case 4: return just(with_failures(draw, op("drain")));
      case 5: return just(op("restart"));
      case 6: return just(auto_promote(draw));
      default: return just(op("inspect"));
    }
  }

  Requests closing() const override { return just(op("inspect")); }

  bool allows(const Json& request) const override {
    return !request.contains("fail") ||
           std::ranges::all_of(request["fail"], [&](const Json& i) { return i < projections_; });
  }

  void observe(const Json& request, const Json& reply) override {
    const std::string& name = op_of(request);
    if (name == "dispatch") {
      const Event event{
          {request["tick"], request["sequence"]}, request["type"], request["payload"]};
      sent_.push_back(event);
      if (succeeded(reply) && (!cursor_ || cursor_->at != event.at)) {
        latest_ = event.at;
        cursor_ = event;
        pin_.reset();
      } else if (reply.contains("message") || reply.value("err", "") == "MissingRow") {
        pin_ = event;
      }
    }
    if (!succeeded(reply)) return;
    if (name == "register") ++projections_;
    if (name == "promote") state_ = "Active";
    if (name == "drain") state_ = "Draining";
    if (name == "demote" || name == "restart") state_ = "Passive";
    if (name == "restart") {
      cursor_.reset();
      pin_.reset();
    }
  }

 private:
  static Position close_to(Chooser& draw, Position at) {
    // Wrapping below 0 is the one far jump that is seldom wanted.
    const auto shift = [&](std::uint64_t value, int by) {
      return value == 0 && by < 0 && draw.percent(85) ? value : value + by;
    };
    const std::uint64_t tick = shift(at[0], draw.pick({-1, 0, 0, 0, 1, 1}));
    const std::uint64_t sequence = shift(at[1], draw.pick({-1, -1, 0, 1, 1, 2}));
    return {tick, draw.percent(20) ? draw.below(2) : sequence};
  }

  Json registration(Chooser& draw) const {
    Codes observes;
    for (const std::uint32_t code : codes_) {
      observes.insert(observes.end(), draw.pick({0, 0, 1, 1, 1, 1, 1, 2}), code);
    }
    if (observes.size() > 2) std::swap(observes[0], observes[draw.below(observes.size())]);
    Json request = op("register", "observes", observes);
    if (draw.percent(head_start_rate_)) request["last_applied"] = close_to(draw, latest_);
    if (draw.percent(untracked_rate_)) request["tracks"] = draw.percent(15);
    return request;
  }

  Json with_failures(Chooser& draw, Json request) const {
    if (projections_ == 0 || !draw.percent(failure_rate_)) return request;
    std::vector<std::uint64_t> failing = {draw.below(projections_)};
    const std::uint64_t second = draw.below(projections_);
    if (second != failing[0] && draw.percent(30)) failing.push_back(second);
    request["fail"] = failing;
    if (draw.percent(50)) request["error"] = draw.pick({"Storage", "DecodeFailed", "MissingRow"});
    return request;
  }

  Event fresh(Chooser& draw, Position at) const {
    const std::uint32_t type = draw.among(codes_);
    return {at, type, draw.among(payloads_)};
  }

  // What a sound feeder sends next.
  Event in_order(Chooser& draw) const {
    if (pin_) return *pin_;
    if (!cursor_) {
      const Position anchor = draw.pick({origin_, latest_});
      return fresh(draw, draw.percent(50) ? anchor : close_to(draw, anchor));
    }
    const auto [tick, sequence] = cursor_->at;
    // A high sequence is only reached by starting there, so it is not given up soon.
    if (!draw.percent(sequence > 100 && sequence != u64_max ? 8 : new_tick_rate_))
      return fresh(draw, {tick, sequence + 1});
    const std::uint64_t far = std::max(draw.edge(), tick) + 1;
    return fresh(draw, {draw.pick({tick + 1, tick + 1, tick + 1, tick + 2, tick + 100, far}), 0});
  }

  Event out_of_order(Chooser& draw) const {
    Event event = pin_ && (!cursor_ || draw.percent(55)) ? *pin_ : *cursor_;
    const auto [tick, sequence] = event.at;
    switch (draw.below(12)) {
      case 0:
      case 1: return event;
      case 2: event.type = draw.among(codes_); return event;
      case 3: event.payload = draw.among(payloads_); return event;
      case 4: return fresh(draw, event.at);
      case 5: return draw.recent(sent_);
      case 6: {
        std::uint64_t& part = event.at.at(draw.below(2));
        part += draw.edge() + 1;
        part += draw.below(2);
        return event;
      }
      case 7: return fresh(draw, close_to(draw, event.at));
      case 8:
      case 9:
        return fresh(draw, draw.pick<Position>({{tick, sequence + 2},
                                                {tick, sequence + 2},
                                                {tick + 1, sequence + 1},
                                                {tick + 1, 1},
                                                {tick - 1, 0}}));
      default: event.at = close_to(draw, event.at); return event;
    }
  }

  Json dispatch(Chooser& draw) const {
    const bool astray = (cursor_ || pin_) && draw.percent(pin_ ? 60 : disorder_rate_);
    const Event event = astray ? out_of_order(draw) : in_order(draw);
    Json request = op("dispatch", "tick", event.at[0]);
    request["sequence"] = event.at[1];
    request["type"] = event.type;
    request["payload"] = event.payload;
    return with_failures(draw, std::move(request));
  }

  Mix mix_;
  Codes codes_;
  Payloads payloads_;
  int failure_rate_;
  int disorder_rate_;
  int new_tick_rate_;
  int untracked_rate_;
  int head_start_rate_;
  Position origin_{};

  Position latest_{};  // Unlike the cursor, it survives a restart.
  std::string_view state_ = "Passive";
  std::uint64_t projections_ = 0;
  std::optional<Event> cursor_;
  std::optional<Event> pin_;
  std::vector<Event> sent_;
};

void renumber_projections(Transcript& original, std::vector<bool>& dropped) {
  std::vector<std::optional<std::uint64_t>> numbers;
  std::uint64_t kept = 0;
  for (std::size_t i = 0; i < dropped.size(); ++i) {
    Json& request = original.requests[i];
    if (op_of(request) == "reset") {
      numbers.clear();
      kept = 0;
    }
    if (op_of(request) == "register") {
      numbers.push_back(dropped[i] ? std::nullopt : std::optional(kept++));
    }
    if (!request.contains("fail")) continue;
    Json failing = Json::array();
    for (const std::size_t old : request["fail"]) {
      if (numbers[old]) failing.push_back(*numbers[old]);
    }
    request["fail"] = std::move(failing);
  }
}

}  // namespace

Grammar router_grammar() {
  return {
      .make_machine = [](Chooser& draw, std::uint64_t /*case_number*/) -> std::unique_ptr<Machine> {
        return std::make_unique<RouterMachine>(draw);
      },
      .optional_arguments = {"last_applied", "tracks", "fail", "error"},
      .text_arguments = {"payload", "policy"},
      .tallies = {{"dispatch", "sequence"}},
      .renumber = renumber_projections};
}

}  // namespace derail::laws::machines
