#include <derail/laws/machines/internal/machine.hpp>

#include <algorithm>
#include <array>

namespace derail::laws::machines {
namespace {

using namespace std::string_literals;

constexpr std::int32_t i32_max = std::numeric_limits<std::int32_t>::max();

struct Key {
  std::string sink = "s";
  std::string topic = "t";
  std::int32_t partition = 0;

  bool operator==(const Key&) const = default;
};

// Two keys that a careless store would take for one.
std::array<Key, 2> lookalikes(Chooser& draw) {
  using TwoNames = std::array<std::string, 2>;
  using Partitions = std::array<std::int32_t, 2>;
  const std::string glue =
      draw.pick<std::string>({"", "", "/", "/", ":", ":", "-", ".", "|", "_", ",", " ", "\0"s});
  const TwoNames texts =
      draw.pick<TwoNames>({{"a", "b"},
                           {"a", "b"},
                           {"a", "A"},
                           {"a", "a "},
                           {"a", ""},
                           {"a", "ab"},
                           {"a\0b"s, "a\0c"s},
                           {"a", "a\0"s},
                           {"\u00e9", "e\u0301"},
                           {"1", "01"},
                           {"a%", "a'_"},
                           {std::string(300, 'x') + "1", std::string(300, 'x') + "2"}});
  const Partitions partitions = draw.pick<Partitions>(
      {{0, 1}, {0, -1}, {1, -1}, {1, 65'537}, {-1, i32_max}, {0, -i32_max - 1}});
  switch (draw.below(12)) {
    case 0:
    case 1:
    case 2: return {{{texts[0], "t"}, {texts[1], "t"}}};
    case 3:
    case 4:
    case 5: return {{{"s", texts[0]}, {"s", texts[1]}}};
    case 6: return {{{"a" + glue + "b", "c"}, {"a", "b" + glue + "c"}}};
    case 7:
      return draw.pick<std::array<Key, 2>>({{{{"a", "b"}, {"b", "a"}}},
                                            {{{"s", "t1", 1}, {"s", "t", 11}}},
                                            {{{"s", "t-", 1}, {"s", "t", -1}}}});
    case 8: return {{{"a" + glue, ""}, {"a", glue.empty() ? "b" : glue}}};
    default: return {{{"s", "t", partitions[0]}, {"s", "t", partitions[1]}}};
  }
}

Json about(std::string_view name, const Key& key) {
  Json request = op(name, "sink", key.sink);
  request["topic"] = key.topic;
  request["partition"] = key.partition;
  return request;
}

Json record(const Key& key, std::int64_t start, std::int64_t end) {
  Json request = about("record", key);
  request["start"] = start;
  request["end"] = end;
  return request;
}

Json gaps(const Key& key, std::int64_t up_to) {
  Json request = about("gaps", key);
  request["up_to"] = up_to;
  return request;
}

std::int64_t add_up_to_max(std::int64_t offset, std::int64_t length) {
  return offset > i64_max - length ? i64_max : offset + length;
}

class CoverageMachine final : public Machine {
 public:
  explicit CoverageMachine(Chooser& draw)
      : mix_(draw, {60, 20, 20, 1}),
        width_(draw.pick({6, 12, 30, 100})),
        longest_span_(draw.pick({1, 2, 4, 10, 40})),
        wild_rate_(draw.rate() / 2) {
    for (int pairs = draw.pick({0, 0, 1, 1, 1, 2, 3}); pairs > 0; --pairs) {
      for (const Key& key : lookalikes(draw)) keys_.push_back(key);
    }
    if (keys_.empty()) keys_.emplace_back();
    for (int count = draw.pick({1, 1, 1, 2}); count > 0; --count) {
      const auto edge = static_cast<std::int64_t>(std::min<std::uint64_t>(draw.edge(), i64_max));
      bases_.push_back(draw.percent(55) ? 0 : edge - width_ / 2);
    }
  }

  Requests opening(Chooser& /*draw*/) const override {
    return just(op("reset", "component", "coverage"));
  }

  Requests next(Chooser& draw, std::size_t step) const override {
    const Key& key = draw.among(keys_);
    switch (mix_.choose(draw, step)) {
      case 0: {
        Requests requests = just(span(draw, key));
        if (draw.percent(25)) requests.push_back(about("covered", key));
        return requests;
      }
      case 1: return just(about("covered", key));
      case 2: return just(gaps(key, offset(draw)));
      default: return comb(draw, key);
    }
  }

  Requests closing() const override {
    Requests requests;
    for (const Key& key : keys_) requests.push_back(about("covered", key));
    requests.push_back(gaps(keys_.front(), i64_max));
    return requests;
  }

  Requests inspection(std::size_t round) const override {
    Requests requests;
    if (round > 0) return requests;
    for (const Key& key : recorded_keys_) {
      requests.insert(requests.end(), {about("covered", key), gaps(key, i64_max)});
    }
    return requests;
  }

  void observe(const Json& request, const Json& reply) override {
    if (op_of(request) != "record" || !succeeded(reply)) return;
    Key key{request["sink"], request["topic"], request["partition"]};
    if (std::ranges::count(recorded_keys_, key) == 0) recorded_keys_.push_back(std::move(key));
    ends_.push_back(request["start"]);
    ends_.push_back(request["end"]);
  }

 private:
  std::int64_t offset(Chooser& draw) const {
    if (draw.percent(wild_rate_ + 2)) {
      return draw.pick<std::int64_t>({0, 0, 1, -1, -1, -5, -i64_max - 1, i64_max - 1, i64_max});
    }
    if (!ends_.empty() && draw.percent(45)) {
      const std::int64_t end = draw.among(ends_);
      return add_up_to_max(end - 1, draw.pick({0, 1, 1, 2}));
    }
    const std::int64_t base = draw.among(bases_);
    return add_up_to_max(base, draw.between(0, width_));
  }

  Json span(Chooser& draw, const Key& key) const {
    const std::int64_t one = offset(draw);
    if (draw.percent(6)) return record(key, one, one);
    if (one > 0 && draw.percent(3)) return record(key, one, one - 1);
    if (draw.percent(20)) {
      const std::int64_t other = offset(draw);
      const bool inverted = draw.percent(15);
      return (one < other) != inverted ? record(key, one, other) : record(key, other, one);
    }
    const int length = draw.between(1, longest_span_);
    if (one >= length && draw.percent(40)) return record(key, one - length, one);
    return record(key, one, add_up_to_max(one, length));
  }

  // Many separate ranges, out of order, for later spans to swallow.
  Requests comb(Chooser& draw, const Key& key) const {
    const int teeth = draw.pick({5, 5, 11, 23, 23, 71});
    const std::int64_t base = std::min(draw.among(bases_), i64_max - 3 * std::int64_t{teeth});
    const int stride = draw.between(1, teeth - 1);
    Requests requests;
    for (int i = 0; i < teeth; ++i) {
      const std::int64_t start = base + std::int64_t{3} * (i * stride % teeth);
      requests.push_back(record(key, start, start + draw.between(1, 2)));
    }
    return requests;
  }

  Mix mix_;
  int width_;
  int longest_span_;
  int wild_rate_;
  std::vector<Key> keys_;
  std::vector<std::int64_t> bases_;
  std::vector<std::int64_t> ends_;
  std::vector<Key> recorded_keys_;
};

}  // namespace

Grammar coverage_grammar() {
  return {
      .make_machine = [](Chooser& draw, std::uint64_t /*case_number*/) -> std::unique_ptr<Machine> {
        return std::make_unique<CoverageMachine>(draw);
      },
      .text_arguments = {"sink", "topic"}};
}

}  // namespace derail::laws::machines
