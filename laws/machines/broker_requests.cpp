#include <derail/laws/machines/internal/broker_requests.hpp>
#include <derail/laws/machines/internal/broker_texts.hpp>

#include <algorithm>

namespace derail::laws::machines {
namespace {

constexpr std::int64_t default_window = 300'000;
constexpr std::int64_t default_segment_seconds = 600;

Marathon marathon_of(std::uint64_t case_number) {
  if (case_number % 128 == 30) return Marathon::past_default_poll;
  if (case_number % 2048 == 90) return Marathon::past_kept_rows;
  if (case_number % 1024 == 200) return Marathon::past_default_queue;
  return Marathon::none;
}

Mix mix_for(Chooser& draw, Theme theme) {
  // In the order of the cases in the machine's `next`.
  if (theme == Theme::text) return {draw, {60, 18, 10, 2, 5, 2, 6, 1, 0, 6, 1, 0}};
  if (theme == Theme::buffer) return {draw, {30, 14, 22, 14, 3, 2, 5, 3, 1, 1, 4, 0}};
  return {draw, {24, 14, 20, 12, 2, 2, 1, 5, 6, 1, 4, 12}};
}

}  // namespace

BrokerProfile::BrokerProfile(Chooser& draw, std::uint64_t case_number)
    : marathon(marathon_of(case_number)),
      theme(draw.pick({Theme::text, Theme::buffer, Theme::buffer, Theme::journal, Theme::journal})),
      mix(mix_for(draw, theme)),
      durable(theme == Theme::journal ? draw.percent(95) : draw.percent(20)),
      types(draw.pick<Texts>({{default_event_type},
                              {default_event_type},
                              {default_event_type, "b.shipped"},
                              {"b.shipped", default_event_type, "B.shipped"}})),
      subjects(draw.pick<Texts>({{"u1", "u2"}, {"u1", ""}, {""}, {"u1", "U1", "u1 ", "u"}})),
      flaw_rate(theme == Theme::text ? draw.pick({40, 80, 95}) : draw.rate() / 3),
      odd_cursor_rate(theme == Theme::text ? 75 : draw.rate() / 3),
      stray_rate(theme == Theme::text ? draw.pick({10, 30}) : draw.rate() / 4),
      subject_rate(draw.pick({0, 0, 50, 90})),
      repeat_rate(draw.rate() / 2 + 8),
      given_cursor_rate(theme == Theme::text ? 30 : draw.rate()),
      fault_rate(durable ? draw.pick({0, 10, 20, 40}) : draw.rate() / 4),
      rewind_rate(draw.rate()) {}

Json BrokerRequests::reset(Chooser& draw) const {
  Json request = op("reset", "component", "broker");
  if (profile_.durable || draw.percent(5)) request["durable"] = profile_.durable;
  configure(draw, request, 100);
  return request;
}

Json BrokerRequests::restart(Chooser& draw) const {
  Json request = op("restart");
  if (draw.percent(40)) configure(draw, request, 60);
  if (draw.percent(view_.durable ? 35 : 5)) request["torn"] = draw.percent(90);
  if (draw.percent(8)) spoil(draw, request);
  return request;
}

Json BrokerRequests::registration(Chooser& draw) const {
  const std::string name = draw.percent(60) ? draw.pick({"c.drafted", "d.retired"}) : type(draw);
  Json request = typed("register", name);
  if (draw.percent(75)) request["status"] = draw.pick({"active", "draft", "deprecated"});
  return request;
}

Json BrokerRequests::publish(Chooser& draw, std::uint64_t number) const {
  const std::string name = type(draw);
  Json request = typed("publish", name);
  request["id"] = event_id(draw, number);
  if (draw.percent(profile_.subject_rate))
    request["subject_id"] = draw.percent(90) ? Json(draw.among(profile_.subjects)) : Json();
  if (draw.percent(25)) add_cargo(draw, request);
  if (draw.percent(profile_.flaw_rate)) add_flaws(draw, request);
  if (draw.percent(profile_.given_cursor_rate)) {
    const auto found = view_.highest.find(name);
    const std::uint64_t highest = found == view_.highest.end() ? 0 : found->second;
    const std::uint64_t above = highest + draw.pick({0, 1, 1, 2, 2, 5});
    const std::uint64_t other = cursor(draw);
    request["cursor"] =
        spell(draw, draw.pick({above, above, above, above, above, other, other, u64_max}));
  }
  if (draw.percent(profile_.fault_rate)) request["write"] = draw.pick({"fail", "late", "late"});
  if (draw.percent(request.contains("write") ? 40 : profile_.fault_rate / 5))
    request["revoke"] = "fail";
  return request;
}

Json BrokerRequests::subscribe(Chooser& draw) const {
  Json request = typed("subscribe", type(draw));
  if (draw.percent(55 + profile_.odd_cursor_rate / 2))
    request["from"] = spell(draw, draw.percent(10) ? 0 : cursor(draw));
  if (draw.percent(profile_.subject_rate * 3 / 4))
    request["subject_id"] = draw.among(profile_.subjects);
  if (!profile_.durable && draw.percent(25)) {
    request["consumer"] =
        draw.percent(profile_.flaw_rate + 5) ? nearly_blank(draw) : draw.pick({"c1", "c2", " c3 "});
  }
  return request;
}

Json BrokerRequests::poll(Chooser& draw) const {
  Json request = op("poll", "sub", subscription(draw));
  if (draw.percent(55))
    request["max"] = draw.percent(95) ? draw.pick({0, 0, 1, 1, 1, 2, 3}) : draw.plenty();
  if (draw.percent(35)) request["full"] = draw.percent(90);
  return request;
}

Json BrokerRequests::listing(std::string_view what) const {
  Json request = op("inspect", "what", what);
  if (profile_.marathon == Marathon::past_kept_rows)
    request["last"] = what == "lineage" ? kept_rows : 3;
  return request;
}

Json BrokerRequests::inspect(Chooser& draw) const {
  Json request = listing(draw.among(record_kinds));
  if (draw.percent(50) || profile_.marathon != Marathon::none)
    request["last"] = draw.pick({1, 1, 2, 3, 100});
  return request;
}

Json BrokerRequests::observer(Chooser& draw) const {
  return view_.subscriptions.empty() || draw.percent(35) ? subscribe(draw) : poll(draw);
}

std::uint64_t BrokerRequests::cursor(Chooser& draw) const {
  const std::uint64_t known = draw.recent(view_.cursors);
  if (draw.percent(4)) return draw.near(draw.pick({u64_max - 1, draw.edge()}));
  if (draw.percent(35)) return draw.below(std::min<std::uint64_t>(known, 40) + 2);
  const int shift = draw.pick({-2, -1, -1, 0, 0, 1, 4});
  return known < 2 && shift < 0 ? 1 : known + shift;
}

std::string BrokerRequests::spell(Chooser& draw, std::uint64_t number) const {
  return draw.percent(profile_.odd_cursor_rate) ? odd_cursor(draw, number) : std::to_string(number);
}

std::string BrokerRequests::subscription(Chooser& draw) const {
  if (!view_.subscriptions.empty() && draw.percent(93)) return draw.recent(view_.subscriptions);
  if (draw.percent(50)) return draw.recent(view_.closed_subscriptions);
  return draw.pick({"", "sub-0", "sub-01", " sub-1", "SUB-1", "sub-2", "1", "durable-sub-1"});
}

std::int64_t BrokerRequests::moment(Chooser& draw) const {
  const std::int64_t window = this->window();
  if (draw.percent(profile_.rewind_rate)) {
    return view_.now - draw.pick<std::int64_t>({1, window, window + 1, 1000, 5000});
  }
  if (draw.percent(25)) {
    return view_.now +
           draw.pick<std::int64_t>({0, 1, window / 2, window / 2 + 1, window + 1, 999, 1000});
  }
  const std::int64_t since = draw.recent(view_.publish_times);
  if (profile_.theme == Theme::journal && draw.percent(40)) {
    const std::int64_t limit = draw.pick({segment_seconds(), keep_seconds() + 1});
    return around(draw, since, limit);
  }
  return since + window + draw.pick({-1, 0, 0, 1, 1, 1});
}

std::int64_t BrokerRequests::segment_seconds() const {
  return view_.setting("segment_s", default_segment_seconds);
}

std::int64_t BrokerRequests::keep_seconds() const { return view_.setting("keep_s", 1); }

void BrokerRequests::configure(Chooser& draw, Json& request, int rate) const {
  const auto set = [&](const char* name, int usual_rate,
                       std::initializer_list<std::int64_t> values) {
    if (draw.percent(usual_rate * rate / 100)) request[name] = draw.among(values);
  };
  set("retention_ms", profile_.theme == Theme::text ? 30 : 80,
      {1, 10, 10, 1000, 1000, 2500, 0x1'0000'0001});
  set("max_queue", 50, {1, 1, 2, 2, 3, 5, 0x1'0000'0000});
  const int journal_rate = profile_.theme == Theme::journal ? 100 : 20;
  set("segment_bytes", journal_rate / 4, {1});
  set("segment_s", journal_rate / 2, {1, 2, 2, 5});
  set("keep_s", journal_rate * 3 / 5, {1, 1, 2, 3, 700});
  set("keep_bytes", journal_rate * 2 / 5, {1});
  if (draw.percent(45 * rate / 100))
    request["mode"] = draw.pick({"enforcement", "enforcement", "migration"});
}

std::string BrokerRequests::type(Chooser& draw) const {
  if (!draw.percent(profile_.stray_rate)) return draw.among(profile_.types);
  return draw.percent(50) ? odd_type(draw) : draw.pick({"c.drafted", "d.retired", "z.missed"});
}

std::string BrokerRequests::event_id(Chooser& draw, std::uint64_t number) const {
  if (view_.ids.empty() || !draw.percent(profile_.repeat_rate)) return "e" + std::to_string(number);
  const std::string& known = draw.recent(view_.ids);
  return draw.pick<std::string>(
      {known, known, known, known, known, known + " ", "E" + std::to_string(number - 1), "", " "});
}

std::int64_t BrokerRequests::window() const {
  return view_.setting("retention_ms", default_window);
}

Json typed(std::string_view name, const std::string& type) {
  return type == default_event_type ? op(name) : op(name, "type", type);
}

void spoil(Chooser& draw, Json& request) {
  for (int count = draw.pick({1, 1, 2}); count > 0; --count)
    request[draw.among(zeroable_settings)] = 0;
}

std::int64_t around(Chooser& draw, std::int64_t since, std::int64_t seconds) {
  const std::int64_t start_of_second = since - (since % 1000 + 1000) % 1000;
  return start_of_second + 1000 * seconds + draw.pick({-1000, -1, -1, 0, 0, 0, 500});
}

}  // namespace derail::laws::machines
