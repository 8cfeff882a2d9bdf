#include <derail/laws/machines/internal/broker_requests.hpp>
#include <derail/laws/machines/internal/broker_shrinking.hpp>
#include <derail/laws/machines/internal/broker_texts.hpp>
#include <derail/laws/machines/internal/broker_view.hpp>
#include <derail/laws/machines/internal/machine.hpp>

#include <algorithm>

namespace derail::laws::machines {
namespace {

/// Strings single requests into the sequences that show a rule at work.
class BrokerMachine final : public Machine {
 public:
  BrokerMachine(Chooser& draw, std::uint64_t case_number) : profile_(draw, case_number) {}

  Requests opening(Chooser& draw) const override {
    if (profile_.marathon != Marathon::none) return marathon(draw);
    Requests requests;
    // A refused `reset` is a whole case, so such cases ride in front of others.
    while (draw.percent(30)) spoil(draw, requests.emplace_back(make_.reset(draw)));
    requests.push_back(make_.reset(draw));
    if (!profile_.durable && draw.percent(10))
      requests.back()[draw.pick({"segment_s", "keep_bytes"})] = 0;
    for (const std::string& type : profile_.types) requests.push_back(typed("register", type));
    if (draw.percent(profile_.stray_rate * 4)) {
      requests.emplace_back(typed("register", "c.drafted"))["status"] = "draft";
      requests.emplace_back(typed("register", "d.retired"))["status"] = "deprecated";
    }
    if (draw.percent(profile_.theme == Theme::journal ? 55 : 25)) {
      requests.push_back(op("advance", "ms",
                            draw.pick<std::int64_t>({1, 500, 999, -1, -500, -1500, -5001, -900'500,
                                                     1'800'000'000'500})));
    }
    if (draw.percent(45)) requests.push_back(make_.subscribe(draw));
    return requests;
  }

  Requests next(Chooser& draw, std::size_t step) const override {
    switch (profile_.mix.choose(draw, step)) {
      case 0: return publishes(draw);
      case 1: return just(make_.subscribe(draw));
      case 2:
        return just(view_.subscriptions.empty() && draw.percent(85) ? make_.subscribe(draw)
                                                                    : make_.poll(draw));
      case 3: return advance(draw);
      case 4: return just(make_.inspect(draw));
      case 5: return just(op("cancel", "sub", make_.subscription(draw)));
      case 6: return floors(draw);
      case 7: return restarts(draw);
      case 8: return prune(draw, {});
      case 9: return just(make_.registration(draw));
      case 10: return excursion(draw);
      default: return segments(draw);
    }
  }

  Requests closing() const override {
    Requests requests = latest_polls();
    for (const std::string_view what : record_kinds) {
      // The metrics would show any rows in the kinds that this case should have left empty.
      if (profile_.flaw_rate == 0 && (what == "evidence" || what == "quarantine")) continue;
      if (what != "audit" || profile_.fault_rate > 0) requests.push_back(make_.listing(what));
    }
    requests.push_back(op("subscribe", "from", "1"));
    if (view_.durable) requests.push_back(op("prune"));
    return requests;
  }

  Requests inspection(std::size_t round) const override {
    // The second round polls what the first subscribed to, and the third what a restart kept.
    Requests requests = round < (view_.durable ? 3U : 2U) ? latest_polls() : Requests();
    if (round == 0) {
      for (const char* what : record_kinds) requests.push_back(op("inspect", "what", what));
    } else if (round == 1 && view_.durable) {
      requests.insert(requests.end(), {op("publish", "id", "last"), op("restart")});
    } else {
      return requests;
    }
    requests.insert(requests.end(), {op("subscribe", "from", "1"), op("subscribe")});
    return requests;
  }

  bool allows(const Json& request) const override {
    return !(view_.durable && request.contains("consumer")) && request.value("last", 1) != 0;
  }

  void observe(const Json& request, const Json& reply) override { view_.observe(request, reply); }

 private:
  Requests latest_polls() const {
    Requests requests;
    const std::vector<std::string>& open = view_.subscriptions;
    for (std::size_t i = 0; i < std::min<std::size_t>(open.size(), 3); ++i) {
      requests.push_back(op("poll", "sub", open[open.size() - 1 - i]));
    }
    return requests;
  }

  // A second restart shows whether the overrides of the first persist.
  Requests restarts(Chooser& draw) const {
    Requests requests = just(make_.restart(draw));
    const auto is_zero = [&](const char* name) { return requests[0].value(name, Json()) == 0; };
    if (std::ranges::none_of(zeroable_settings, is_zero) && draw.percent(25))
      requests.push_back(op("restart"));
    return requests;
  }

  Requests publishes(Chooser& draw) const {
    Requests requests;
    for (int count = draw.pick({1, 1, 1, 1, 2, 3}); count > 0; --count) {
      requests.push_back(make_.publish(draw, view_.publishes + requests.size() + 1));
    }
    return requests;
  }

  // Time passes, and often something then looks at what it did.
  Requests advance(Chooser& draw) const {
    Requests requests = just(op("advance", "ms", make_.moment(draw) - view_.now));
    if (draw.percent(50)) requests.push_back(make_.observer(draw));
    return requests;
  }

  // The floor shows only in a later refusal.
  Requests floors(Chooser& draw) const {
    Requests requests;
    do {
      requests.push_back(op("floor", "cursor", make_.spell(draw, make_.cursor(draw))));
    } while (draw.percent(35));
    if (draw.percent(60))
      requests.emplace_back(typed("subscribe", draw.among(profile_.types)))["from"] = "1";
    return requests;
  }

  Requests prune(Chooser& draw, Requests requests) const {
    requests.push_back(op("prune"));
    while (draw.percent(55)) requests.push_back(make_.observer(draw));
    return requests;
  }

  // Records that just do or just do not share a segment, pruned when one of them comes of age.
  Requests segments(Chooser& draw) const {
    Requests requests;
    std::vector<std::int64_t> times = {view_.now};
    const auto go_to = [&](std::int64_t time) {
      requests.push_back(op("advance", "ms", time - times.back()));
      times.push_back(time);
    };
    for (int left = draw.between(2, 4); left > 0; --left) {
      requests.push_back(make_.publish(draw, view_.publishes + left));
      const std::int64_t since = draw.among(times);
      const std::int64_t segment = make_.segment_seconds();
      const std::int64_t seconds = left == 1
                                       ? make_.keep_seconds() + 1
                                       : draw.pick<std::int64_t>({segment, segment, segment, 1, 2,
                                                                  -make_.keep_seconds() - 1});
      go_to(around(draw, since, left == 1 && draw.percent(12) ? -seconds : seconds));
      if (left > 1 && draw.percent(10)) requests.push_back(op("restart"));
    }
    if (draw.percent(15)) requests.push_back(op("restart"));
    return prune(draw, std::move(requests));
  }

  // One request made late, with the clock then put back: it shows whether that request ran Expire.
  Requests excursion(Chooser& draw) const {
    const std::int64_t away = make_.window() + 1;
    Requests requests;
    for (const std::uint64_t number : {view_.publishes + 1, view_.publishes + 2}) {
      if (draw.percent(70)) requests.push_back(op("publish", "id", "e" + std::to_string(number)));
    }
    requests.push_back(op("advance", "ms", away));
    switch (draw.below(6)) {
      case 0: requests.push_back(make_.publish(draw, view_.publishes + 3)); break;
      case 1: requests.push_back(op("subscribe", "from", odd_cursor(draw, 1))); break;
      case 2: requests.push_back(draw.percent(50) ? make_.inspect(draw) : op("prune")); break;
      default: requests.push_back(make_.observer(draw));
    }
    requests.push_back(op("advance", "ms", -away));
    requests.push_back(
        op("subscribe", "from", std::to_string(view_.durable ? draw.recent(view_.cursors) : 1)));
    return requests;
  }

  Requests marathon(Chooser& draw) const {
    const int readers = profile_.marathon == Marathon::past_kept_rows ? 91 : 1;
    const int events = profile_.marathon == Marathon::past_default_queue ? 1030 : 110;
    Requests requests = {op("reset", "component", "broker"), op("register")};
    requests[0]["durable"] = profile_.durable;
    requests.insert(requests.end(), readers, op("subscribe"));
    for (int i = 1; i <= events; ++i)
      requests.push_back(op("publish", "id", "e" + std::to_string(i)));
    requests.push_back(op("publish", "id", "e" + std::to_string(draw.between(1, 5))));
    if (profile_.marathon == Marathon::past_default_poll) {
      requests.push_back(op("poll", "sub", "sub-1"));
      if (!profile_.durable) return requests;
      requests.insert(requests.end(),
                      {op("restart"), op("subscribe"), op("poll", "sub", "durable-sub-1")});
      return requests;
    }
    for (int i = 1; i <= readers; ++i) {
      requests.emplace_back(op("poll", "sub", "sub-" + std::to_string(i)))["max"] = 2000;
    }
    requests.push_back(make_.listing("lineage"));
    return requests;
  }

  BrokerProfile profile_;
  BrokerView view_;
  BrokerRequests make_{profile_, view_};
};

}  // namespace

Grammar broker_grammar() {
  Grammar grammar = {
      .make_machine = [](Chooser& draw, std::uint64_t case_number) -> std::unique_ptr<Machine> {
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
      .variants = {with_live_subscriptions, with_merged_advances, with_plainer_texts}};
  for (const auto& fields : {required_texts, nullable_texts}) {
    std::ranges::copy(fields, std::back_inserter(grammar.optional_arguments));
    std::ranges::copy(fields, std::back_inserter(grammar.text_arguments));
  }
  std::ranges::copy(zeroable_settings, std::back_inserter(grammar.optional_arguments));
  return grammar;
}

}  // namespace derail::laws::machines
