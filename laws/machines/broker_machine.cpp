#include <derail/laws/machines/internal/broker_texts.hpp>
#include <derail/laws/machines/internal/broker_view.hpp>
#include <derail/laws/machines/internal/machine.hpp>

#include <algorithm>
#include <array>

namespace derail::laws::machines {
namespace {

using Texts = std::vector<std::string>;

constexpr std::int64_t default_window = 300'000;
constexpr std::int64_t default_segment_seconds = 600;
constexpr int kept_rows = 10'000;

constexpr std::array record_kinds = {"telemetry", "lineage", "evidence", "quarantine",
                                     "metrics",   "catalog", "audit"};
constexpr std::array zeroable_settings = {"retention_ms", "max_queue", "segment_bytes",
                                          "segment_s",    "keep_s",    "keep_bytes"};

// What a case is mostly about. Every op can still occur in each.
enum class Theme { text, buffer, journal };

// Defaults that only a great many requests reach.
enum class Marathon { none, past_default_poll, past_default_queue, past_kept_rows };

Marathon marathon_of(std::uint64_t case_number) {
  if (case_number % 128 == 30) return Marathon::past_default_poll;
  if (case_number % 2048 == 90) return Marathon::past_kept_rows;
  if (case_number % 1024 == 200) return Marathon::past_default_queue;
  return Marathon::none;
}

Mix mix_for(Draw& draw, Theme theme) {
  // In the order of the cases in `next`.
  if (theme == Theme::text) return {draw, {60, 18, 10, 2, 5, 2, 6, 1, 0, 6, 1, 0}};
  if (theme == Theme::buffer) return {draw, {30, 14, 22, 14, 3, 2, 5, 3, 1, 1, 4, 0}};
  return {draw, {24, 14, 20, 12, 2, 2, 1, 5, 6, 1, 4, 12}};
}

// A time whose whole second is `seconds` after that of `since`, or just short of it.
std::int64_t around(Draw& draw, std::int64_t since, std::int64_t seconds) {
  const std::int64_t start_of_second = since - (since % 1000 + 1000) % 1000;
  return start_of_second + 1000 * seconds + draw.pick({-1000, -1, -1, 0, 0, 0, 500});
}

class BrokerMachine final : public Machine {
 public:
  BrokerMachine(Draw& draw, std::uint64_t case_number)
      : marathon_(marathon_of(case_number)),
        theme_(
            draw.pick({Theme::text, Theme::buffer, Theme::buffer, Theme::journal, Theme::journal})),
        mix_(mix_for(draw, theme_)),
        durable_(theme_ == Theme::journal ? draw.percent(95) : draw.percent(20)),
        types_(draw.pick<Texts>({{default_event_type},
                                 {default_event_type},
                                 {default_event_type, "b.shipped"},
                                 {"b.shipped", default_event_type, "B.shipped"}})),
        subjects_(draw.pick<Texts>({{"u1", "u2"}, {"u1", ""}, {""}, {"u1", "U1", "u1 ", "u"}})),
        flaw_rate_(theme_ == Theme::text ? draw.pick({40, 80, 95}) : draw.rate() / 3),
        odd_cursor_rate_(theme_ == Theme::text ? 75 : draw.rate() / 3),
        stray_rate_(theme_ == Theme::text ? draw.pick({10, 30}) : draw.rate() / 4),
        subject_rate_(draw.pick({0, 0, 50, 90})),
        repeat_rate_(draw.rate() / 2 + 8),
        given_cursor_rate_(theme_ == Theme::text ? 30 : draw.rate()),
        fault_rate_(durable_ ? draw.pick({0, 10, 20, 40}) : draw.rate() / 4),
        rewind_rate_(draw.rate()) {}

  Requests opening(Draw& draw) const override {
    if (marathon_ != Marathon::none) return marathon(draw);
    Requests requests;
    // A refused `reset` is a whole case, so such cases ride in front of others.
    while (draw.percent(30)) spoil(draw, requests.emplace_back(reset(draw)));
    requests.push_back(reset(draw));
    if (!durable_ && draw.percent(10)) requests.back()[draw.pick({"segment_s", "keep_bytes"})] = 0;
    for (const std::string& type : types_) requests.push_back(typed("register", type));
    if (draw.percent(stray_rate_ * 4)) {
      requests.emplace_back(typed("register", "c.drafted"))["status"] = "draft";
      requests.emplace_back(typed("register", "d.retired"))["status"] = "deprecated";
    }
    if (draw.percent(theme_ == Theme::journal ? 55 : 25)) {
      requests.push_back(op("advance", "ms",
                            draw.pick<std::int64_t>({1, 500, 999, -1, -500, -1500, -5001, -900'500,
                                                     1'800'000'000'500})));
    }
    if (draw.percent(45)) requests.push_back(subscribe(draw));
    return requests;
  }

  Requests next(Draw& draw, std::size_t step) const override {
    switch (mix_.choose(draw, step)) {
      case 0: return publishes(draw);
      case 1: return just(subscribe(draw));
      case 2:
        return just(view_.subscriptions.empty() && draw.percent(85) ? subscribe(draw) : poll(draw));
      case 3: return advance(draw);
      case 4: return just(inspect(draw));
      case 5: return just(op("cancel", "sub", subscription(draw)));
      case 6: return floors(draw);
      case 7: return restarts(draw);
      case 8: return prune(draw, {});
      case 9: return just(registration(draw));
      case 10: return excursion(draw);
      default: return segments(draw);
    }
  }

  Requests closing() const override {
    Requests requests;
    const std::vector<std::string>& open = view_.subscriptions;
    for (std::size_t i = 0; i < std::min<std::size_t>(open.size(), 3); ++i) {
      requests.push_back(op("poll", "sub", open[open.size() - 1 - i]));
    }
    for (const std::string_view what : record_kinds) {
      // The metrics would show any rows in the kinds that this case should have left empty.
      if (flaw_rate_ == 0 && (what == "evidence" || what == "quarantine")) continue;
      if (what != "audit" || fault_rate_ > 0) requests.push_back(listing(what));
    }
    requests.push_back(op("subscribe", "from", "1"));
    if (view_.durable) requests.push_back(op("prune"));
    return requests;
  }

  bool allows(const Json& request) const override {
    return !(view_.durable && request.contains("consumer")) && request.value("last", 1) != 0;
  }

  void observe(const Json& request, const Json& reply) override { view_.observe(request, reply); }

 private:
  static Json typed(std::string_view name, const std::string& type) {
    return type == default_event_type ? op(name) : op(name, "type", type);
  }

  void configure(Draw& draw, Json& request, int rate) const {
    const auto set = [&](const char* name, int usual_rate,
                         std::initializer_list<std::int64_t> values) {
      if (draw.percent(usual_rate * rate / 100)) request[name] = draw.among(values);
    };
    set("retention_ms", theme_ == Theme::text ? 30 : 80,
        {1, 10, 10, 1000, 1000, 2500, 0x1'0000'0001});
    set("max_queue", 50, {1, 1, 2, 2, 3, 5, 0x1'0000'0000});
    const int journal_rate = theme_ == Theme::journal ? 100 : 20;
    set("segment_bytes", journal_rate / 4, {1});
    set("segment_s", journal_rate / 2, {1, 2, 2, 5});
    set("keep_s", journal_rate * 3 / 5, {1, 1, 2, 3, 700});
    set("keep_bytes", journal_rate * 2 / 5, {1});
    if (draw.percent(45 * rate / 100))
      request["mode"] = draw.pick({"enforcement", "enforcement", "migration"});
  }

  Json reset(Draw& draw) const {
    Json request = op("reset", "component", "broker");
    if (durable_ || draw.percent(5)) request["durable"] = durable_;
    configure(draw, request, 100);
    return request;
  }

  // Makes some settings 0, which may end the case.
  static void spoil(Draw& draw, Json& request) {
    for (int count = draw.pick({1, 1, 2}); count > 0; --count)
      request[draw.among(zeroable_settings)] = 0;
  }

  Json restart(Draw& draw) const {
    Json request = op("restart");
    if (draw.percent(40)) configure(draw, request, 60);
    if (draw.percent(view_.durable ? 35 : 5)) request["torn"] = draw.percent(90);
    if (draw.percent(8)) spoil(draw, request);
    return request;
  }

  // A second restart shows whether the overrides of the first persist.
  Requests restarts(Draw& draw) const {
    Requests requests = just(restart(draw));
    const auto is_zero = [&](const char* name) { return requests[0].value(name, Json()) == 0; };
    if (std::ranges::none_of(zeroable_settings, is_zero) && draw.percent(25))
      requests.push_back(op("restart"));
    return requests;
  }

  std::string type(Draw& draw) const {
    if (!draw.percent(stray_rate_)) return draw.among(types_);
    return draw.percent(50) ? odd_type(draw) : draw.pick({"c.drafted", "d.retired", "z.missed"});
  }

  Json registration(Draw& draw) const {
    const std::string name = draw.percent(60) ? draw.pick({"c.drafted", "d.retired"}) : type(draw);
    Json request = typed("register", name);
    if (draw.percent(75)) request["status"] = draw.pick({"active", "draft", "deprecated"});
    return request;
  }

  std::uint64_t cursor(Draw& draw) const {
    const std::uint64_t known = draw.recent(view_.cursors);
    if (draw.percent(4)) return draw.near(draw.pick({u64_max - 1, draw.edge()}));
    if (draw.percent(35)) return draw.below(std::min<std::uint64_t>(known, 40) + 2);
    const int shift = draw.pick({-2, -1, -1, 0, 0, 1, 4});
    return known < 2 && shift < 0 ? 1 : known + shift;
  }

  std::string spell(Draw& draw, std::uint64_t number) const {
    return draw.percent(odd_cursor_rate_) ? odd_cursor(draw, number) : std::to_string(number);
  }

  std::string event_id(Draw& draw, std::uint64_t number) const {
    if (view_.ids.empty() || !draw.percent(repeat_rate_)) return "e" + std::to_string(number);
    const std::string& known = draw.recent(view_.ids);
    return draw.pick<std::string>({known, known, known, known, known, known + " ",
                                   "E" + std::to_string(number - 1), "", " "});
  }

  Json publish(Draw& draw, std::uint64_t number) const {
    const std::string name = type(draw);
    Json request = typed("publish", name);
    request["id"] = event_id(draw, number);
    if (draw.percent(subject_rate_))
      request["subject_id"] = draw.percent(90) ? Json(draw.among(subjects_)) : Json();
    if (draw.percent(25)) add_cargo(draw, request);
    if (draw.percent(flaw_rate_)) add_flaws(draw, request);
    if (draw.percent(given_cursor_rate_)) {
      const auto found = view_.highest.find(name);
      const std::uint64_t highest = found == view_.highest.end() ? 0 : found->second;
      const std::uint64_t above = highest + draw.pick({0, 1, 1, 2, 2, 5});
      const std::uint64_t other = cursor(draw);
      request["cursor"] =
          spell(draw, draw.pick({above, above, above, above, above, other, other, u64_max}));
    }
    if (draw.percent(fault_rate_)) request["write"] = draw.pick({"fail", "late", "late"});
    if (draw.percent(request.contains("write") ? 40 : fault_rate_ / 5)) request["revoke"] = "fail";
    return request;
  }

  Requests publishes(Draw& draw) const {
    Requests requests;
    for (int count = draw.pick({1, 1, 1, 1, 2, 3}); count > 0; --count) {
      requests.push_back(publish(draw, view_.publishes + requests.size() + 1));
    }
    return requests;
  }

  Json subscribe(Draw& draw) const {
    Json request = typed("subscribe", type(draw));
    if (draw.percent(55 + odd_cursor_rate_ / 2))
      request["from"] = spell(draw, draw.percent(10) ? 0 : cursor(draw));
    if (draw.percent(subject_rate_ * 3 / 4)) request["subject_id"] = draw.among(subjects_);
    if (!durable_ && draw.percent(25)) {
      request["consumer"] =
          draw.percent(flaw_rate_ + 5) ? nearly_blank(draw) : draw.pick({"c1", "c2", " c3 "});
    }
    return request;
  }

  std::string subscription(Draw& draw) const {
    if (!view_.subscriptions.empty() && draw.percent(93)) return draw.recent(view_.subscriptions);
    if (draw.percent(50)) return draw.recent(view_.closed_subscriptions);
    return draw.pick({"", "sub-0", "sub-01", " sub-1", "SUB-1", "sub-2", "1", "durable-sub-1"});
  }

  Json poll(Draw& draw) const {
    Json request = op("poll", "sub", subscription(draw));
    if (draw.percent(55))
      request["max"] = draw.percent(95) ? draw.pick({0, 0, 1, 1, 1, 2, 3}) : draw.plenty();
    if (draw.percent(35)) request["full"] = draw.percent(90);
    return request;
  }

  // A marathon may overflow the records. What lies beyond the limit is never asked for.
  Json listing(std::string_view what) const {
    Json request = op("inspect", "what", what);
    if (marathon_ == Marathon::past_kept_rows) request["last"] = what == "lineage" ? kept_rows : 3;
    return request;
  }

  Json inspect(Draw& draw) const {
    Json request = listing(draw.among(record_kinds));
    if (draw.percent(50) || marathon_ != Marathon::none)
      request["last"] = draw.pick({1, 1, 2, 3, 100});
    return request;
  }

  // A time at which something just does, or just does not, pass an age limit.
  std::int64_t moment(Draw& draw) const {
    const std::int64_t window = view_.setting("retention_ms", default_window);
    if (draw.percent(rewind_rate_)) {
      return view_.now - draw.pick<std::int64_t>({1, window, window + 1, 1000, 5000});
    }
    if (draw.percent(25)) {
      return view_.now +
             draw.pick<std::int64_t>({0, 1, window / 2, window / 2 + 1, window + 1, 999, 1000});
    }
    const std::int64_t since = draw.recent(view_.publish_times);
    if (theme_ == Theme::journal && draw.percent(40)) {
      const std::int64_t limit = draw.pick({segment_seconds(), keep_seconds() + 1});
      return around(draw, since, limit);
    }
    return since + window + draw.pick({-1, 0, 0, 1, 1, 1});
  }

  std::int64_t segment_seconds() const {
    return view_.setting("segment_s", default_segment_seconds);
  }
  std::int64_t keep_seconds() const { return view_.setting("keep_s", 1); }

  // Time passes, and often something then looks at what it did.
  Requests advance(Draw& draw) const {
    Requests requests = just(op("advance", "ms", moment(draw) - view_.now));
    if (draw.percent(50)) requests.push_back(observer(draw));
    return requests;
  }

  Json observer(Draw& draw) const {
    return view_.subscriptions.empty() || draw.percent(35) ? subscribe(draw) : poll(draw);
  }

  // The floor shows only in a later refusal.
  Requests floors(Draw& draw) const {
    Requests requests;
    do {
      requests.push_back(op("floor", "cursor", spell(draw, cursor(draw))));
    } while (draw.percent(35));
    if (draw.percent(60))
      requests.emplace_back(typed("subscribe", draw.among(types_)))["from"] = "1";
    return requests;
  }

  Requests prune(Draw& draw, Requests requests) const {
    requests.push_back(op("prune"));
    while (draw.percent(55)) requests.push_back(observer(draw));
    return requests;
  }

  // Records that just do or just do not share a segment, pruned when one of them comes of age.
  Requests segments(Draw& draw) const {
    Requests requests;
    std::vector<std::int64_t> times = {view_.now};
    const auto go_to = [&](std::int64_t time) {
      requests.push_back(op("advance", "ms", time - times.back()));
      times.push_back(time);
    };
    for (int left = draw.between(2, 4); left > 0; --left) {
      requests.push_back(publish(draw, view_.publishes + left));
      const std::int64_t since = draw.among(times);
      const std::int64_t segment = segment_seconds();
      const std::int64_t seconds =
          left == 1
              ? keep_seconds() + 1
              : draw.pick<std::int64_t>({segment, segment, segment, 1, 2, -keep_seconds() - 1});
      go_to(around(draw, since, left == 1 && draw.percent(12) ? -seconds : seconds));
      if (left > 1 && draw.percent(10)) requests.push_back(op("restart"));
    }
    if (draw.percent(15)) requests.push_back(op("restart"));
    return prune(draw, std::move(requests));
  }

  // One request made late, with the clock then put back: it shows whether that request ran Expire.
  Requests excursion(Draw& draw) const {
    const std::int64_t away = view_.setting("retention_ms", default_window) + 1;
    Requests requests;
    for (const std::uint64_t number : {view_.publishes + 1, view_.publishes + 2}) {
      if (draw.percent(70)) requests.push_back(op("publish", "id", "e" + std::to_string(number)));
    }
    requests.push_back(op("advance", "ms", away));
    switch (draw.below(6)) {
      case 0: requests.push_back(publish(draw, view_.publishes + 3)); break;
      case 1: requests.push_back(op("subscribe", "from", odd_cursor(draw, 1))); break;
      case 2: requests.push_back(draw.percent(50) ? inspect(draw) : op("prune")); break;
      default: requests.push_back(observer(draw));
    }
    requests.push_back(op("advance", "ms", -away));
    requests.push_back(
        op("subscribe", "from", std::to_string(view_.durable ? draw.recent(view_.cursors) : 1)));
    return requests;
  }

  Requests marathon(Draw& draw) const {
    const int readers = marathon_ == Marathon::past_kept_rows ? 91 : 1;
    const int events = marathon_ == Marathon::past_default_queue ? 1030 : 110;
    Requests requests = {op("reset", "component", "broker"), op("register")};
    requests[0]["durable"] = durable_;
    requests.insert(requests.end(), readers, op("subscribe"));
    for (int i = 1; i <= events; ++i)
      requests.push_back(op("publish", "id", "e" + std::to_string(i)));
    requests.push_back(op("publish", "id", "e" + std::to_string(draw.between(1, 5))));
    if (marathon_ == Marathon::past_default_poll) {
      requests.push_back(op("poll", "sub", "sub-1"));
      if (!durable_) return requests;
      requests.insert(requests.end(),
                      {op("restart"), op("subscribe"), op("poll", "sub", "durable-sub-1")});
      return requests;
    }
    for (int i = 1; i <= readers; ++i) {
      requests.emplace_back(op("poll", "sub", "sub-" + std::to_string(i)))["max"] = 2000;
    }
    requests.push_back(listing("lineage"));
    return requests;
  }

  Marathon marathon_;
  Theme theme_;
  Mix mix_;
  bool durable_;
  Texts types_;
  Texts subjects_;
  int flaw_rate_;
  int odd_cursor_rate_;
  int stray_rate_;
  int subject_rate_;
  int repeat_rate_;
  int given_cursor_rate_;
  int fault_rate_;
  int rewind_rate_;
  BrokerView view_;
};

}  // namespace

Grammar broker_grammar() {
  Grammar grammar = {
      .make_machine = [](Draw& draw, std::uint64_t case_number) -> std::unique_ptr<Machine> {
        return std::make_unique<BrokerMachine>(draw, case_number);
      },
      .optional_arguments = {"type", "durable", "mode", "torn", "status", "cursor", "write",
                             "revoke", "from", "consumer", "max", "full", "last", "version", "data",
                             "subject_id", "actor_id", "lifecycle_status"},
      .text_arguments = {"id", "subject_id", "consumer", "cursor", "from"},
      .decimal_arguments = {"cursor", "from"},
      .tallies = {{"publish", "from"},
                  {"publish", "cursor"},
                  {"publish", "max_queue"},
                  {"publish", "max"}},
      .renumber = renumber_subscriptions,
      .variants = {with_live_subscriptions, with_merged_advances}};
  for (const auto& fields : {required_texts, nullable_texts}) {
    std::ranges::copy(fields, std::back_inserter(grammar.optional_arguments));
    std::ranges::copy(fields, std::back_inserter(grammar.text_arguments));
  }
  std::ranges::copy(zeroable_settings, std::back_inserter(grammar.optional_arguments));
  return grammar;
}

}  // namespace derail::laws::machines
