#include <derail/laws/machines/internal/machine.hpp>

#include <algorithm>
#include <array>
#include <map>

namespace derail::laws::machines {
namespace {

using Numbers = std::vector<std::uint64_t>;
using Vector = std::map<std::uint64_t, std::uint64_t>;
using Address = std::array<std::uint64_t, 3>;

enum class Rule { causal, fifo, quorum };
constexpr std::array rule_names = {"causal", "fifo", "quorum"};

std::uint64_t count_in(const Vector& vector, std::uint64_t station) {
  const auto found = vector.find(station);
  return found == vector.end() ? 0 : found->second;
}

Json to_wire(const Vector& vector) {
  Json pairs = Json::array();
  for (const auto& [station, count] : vector) {
    if (count != 0) pairs.push_back(Numbers{station, count});
  }
  return pairs;
}

// A few values from `lowest` up: small ones, or ones that fewer bits than `highest` has would mix
// up.
Numbers pool(Chooser& draw, std::size_t size, std::uint64_t lowest, std::uint64_t highest) {
  Numbers values = {lowest, lowest + 1, lowest + 2, lowest + 3, lowest + 4};
  if (draw.percent(45)) {
    std::uint64_t edge = draw.edge();
    while (edge > highest) edge = draw.edge();
    edge = std::min(edge, highest - 2);
    values = draw.pick<Numbers>({{edge + 1, edge + 2, edge, lowest, edge - 1},
                                 {edge, edge + 1, edge + 2, edge - 1, lowest},
                                 {lowest + 1, edge + 2, lowest, highest, edge},
                                 {1, edge + 2, 2, edge + 1, highest}});
  }
  values.resize(size);
  return values;
}

class GateMachine final : public Machine {
 public:
  explicit GateMachine(Chooser& draw)
      : mix_(draw, {30, 14, 26, 14, 8, 9, 1}),
        stations_(pool(draw, draw.pick({1, 2, 2, 3, 3, 5}), 1, 0xffff'ffff)),
        physicals_(pool(draw, draw.pick({1, 1, 2, 3, 5}), 0, u64_max)),
        logicals_(pool(draw, draw.pick({1, 1, 2, 3}), 0, 0xffff)),
        tags_(pool(draw, draw.pick({1, 1, 2, 3}), 0, 0xffff)),
        generations_(pool(draw, draw.pick({2, 3, 5, 5, 5}), 1, u64_max)),
        counters_(pool(draw, 2, 1, u64_max)),
        wild_rate_(draw.rate() / 3 + 1),
        copy_rate_(draw.rate() / 2 + 3),
        cause_rate_(draw.pick({10, 50, 90})),
        id_scramble_(draw.pick<std::uint64_t>({0, 0, 5, 63, 0x7fff'ffff'ffff'ffc0})) {
    for (int parts = draw.pick({0, 0, 1, 1, 1, 1, 2, 2, 2}); parts > 0; --parts) {
      rules_.push_back(draw.pick({Rule::causal, Rule::causal, Rule::causal, Rule::fifo, Rule::fifo,
                                  Rule::quorum, Rule::quorum}));
    }
  }

  Requests opening(Chooser& /*draw*/) const override {
    Json reset = op("reset", "component", "gate");
    reset["gate"] = is_epoch() ? Json("epoch") : for_each_rule([](std::size_t /*part*/, Rule rule) {
      return Json(rule_names.at(static_cast<std::size_t>(rule)));
    });
    return just(std::move(reset));
  }

  Requests next(Chooser& draw, std::size_t step) const override {
    switch (mix_.choose(draw, step)) {
      case 0: return just(insert(draw));
      case 1: return just(try_insert(draw));
      case 2: return Requests(draw.pick({1, 1, 1, 2, 3}), op("pop"));
      case 3: return just(op("state"));
      case 4: return just(is_epoch() ? op("adopt_epoch", "address", address(draw)) : insert(draw));
      case 5: return just(check_laws(draw));
      default: return reversed_chain(draw);
    }
  }

  Requests closing() const override { return {op("state"), op("pop"), op("state")}; }

  bool allows(const Json& request) const override {
    // A producer refuses station 0, and the contract gives it no other meaning.
    if (request.contains("stamp") && request["stamp"].size() == 4 && request["stamp"][3] == 0) {
      return false;
    }
    return std::ranges::none_of(
               std::array{"sender", "capacity"},
               [&](const char* name) { return request.value(name, Json()) == 0; }) &&
           std::ranges::none_of(
               std::array{"dep", "lower", "upper", "address"}, [&](const char* name) {
                 return request.contains(name) && holds_zero(request[name], paired_);
               });
  }

  void observe(const Json& request, const Json& reply) override {
    if (!succeeded(reply)) return;
    const std::string& name = op_of(request);
    if (name == "reset") paired_ = request["gate"].is_array();
    if (name == "adopt_epoch") adopted_ = request["address"].get<Address>();
    if (name == "state") pending_ = reply["ok"]["pending_len"];
    if (name == "pop" && !reply["ok"].is_null()) {
      ++released_[senders_[reply["ok"]]];
      pending_ -= pending_ > 0 ? 1 : 0;
    }
    if (request.contains("stamp")) {
      senders_[request["id"]] = request["stamp"][3];
      inserts_.push_back(request);
      ++pending_;
    }
  }

 private:
  // Zero is a fine dep for Fifo or Quorum, but is never part of a vector or an address.
  static bool holds_zero(const Json& value, bool paired) {
    return value.is_array() && std::ranges::any_of(value, [&](const Json& item) {
             return (!paired && item == 0) || holds_zero(item, false);
           });
  }

  bool is_epoch() const { return rules_.empty(); }

  Json for_each_rule(const std::function<Json(std::size_t, Rule)>& make) const {
    if (rules_.size() == 1) return make(0, rules_[0]);
    Json pair = Json::array();
    for (std::size_t part = 0; part < 2; ++part) pair.push_back(make(part, rules_[part]));
    return pair;
  }

  Address address(Chooser& draw) const {
    Address fresh{};
    fresh[0] = draw.among(generations_);
    fresh[1] = draw.among(stations_);
    fresh[2] = draw.among(counters_);
    if (!adopted_ || draw.percent(30)) return fresh;
    Address close = *adopted_;
    const std::size_t changed = draw.pick({0, 0, 1, 2, 2, 2, 3, 3, 3});
    if (changed < close.size()) close[changed] = fresh[changed];
    return close;
  }

  std::uint64_t wild_or(Chooser& draw, std::uint64_t number) const {
    if (!draw.percent(wild_rate_)) return number;
    const std::uint64_t edge = draw.edge();
    return draw.pick<std::uint64_t>({0, edge, edge + 1 + number, edge + 1 + number});
  }

  // A dep whose own number is `ahead` of `progress`.
  Json dep(Chooser& draw, Rule rule, const Vector& progress, std::uint64_t sender,
           int ahead) const {
    const std::uint64_t known = count_in(progress, sender);
    // Past the last number, a count that wraps and one that saturates are both worth trying.
    const std::uint64_t own =
        wild_or(draw, known == u64_max && draw.percent(50) ? known : known + ahead);
    if (rule == Rule::fifo) return own;
    if (rule == Rule::quorum) return wild_or(draw, draw.below(progress.size() + 2));
    Vector causes;
    for (const std::uint64_t station : stations_) {
      if (!draw.percent(cause_rate_)) continue;
      const std::uint64_t count = count_in(progress, station);
      const int lead = draw.pick({0, 0, 0, 1, 1, count > 0 ? -1 : 0});
      causes[station] = wild_or(draw, count + lead);
    }
    causes[sender] = own;
    return to_wire(causes);
  }

  Json event(Chooser& draw, std::uint64_t sender, int ahead, std::size_t number) const {
    Numbers stamp(4, sender);
    stamp[0] = draw.among(physicals_);
    stamp[1] = draw.among(logicals_);
    stamp[2] = draw.among(tags_);
    Json request = op("insert", "stamp", stamp);
    request["id"] = number ^ id_scramble_;
    request["dep"] = is_epoch() ? Json(address(draw)) : for_each_rule([&](std::size_t, Rule rule) {
      const bool out_of_step = rules_.size() == 2 && draw.percent(12);
      return dep(draw, rule, released_, sender, out_of_step ? draw.between(0, 2) : ahead);
    });
    return request;
  }

  Json insert(Chooser& draw) const {
    if (!inserts_.empty() && draw.percent(copy_rate_)) {
      Json copy = draw.recent(inserts_);
      copy["op"] = "insert";
      copy.erase("capacity");
      if (draw.percent(60)) copy["id"] = (inserts_.size() + 1) ^ id_scramble_;
      return copy;
    }
    const std::uint64_t sender = draw.among(stations_);
    const int behind = count_in(released_, sender) > 0 ? -1 : 0;
    const int ahead = draw.pick({1, 1, 1, 1, 1, 2, 2, 3, 0, behind});
    return event(draw, sender, ahead, inserts_.size() + 1);
  }

  Json try_insert(Chooser& draw) const {
    Json request = insert(draw);
    request["op"] = "try_insert";
    const std::uint64_t tight = draw.near(pending_ + 1) - 1;
    const std::uint64_t small = draw.between(1, 5);
    const std::uint64_t loose = draw.plenty();
    request["capacity"] = std::clamp<std::uint64_t>(
        draw.pick({tight, tight, tight, small, small, loose}), 1, i64_max);
    return request;
  }

  // One sender's events, last first, so that each release must uncover the next.
  Requests reversed_chain(Chooser& draw) const {
    const std::uint64_t sender = draw.among(stations_);
    const int length = draw.pick({3, 3, 5, 5, 12, 40});
    Requests requests;
    for (int ahead = length; ahead > 0; --ahead) {
      requests.push_back(event(draw, sender, ahead, inserts_.size() + ahead));
    }
    requests.resize(2 * requests.size(), op("pop"));
    return requests;
  }

  // Two values of progress, usually the second at or above the first.
  std::array<Vector, 2> progress_pair(Chooser& draw) const {
    const std::uint64_t base =
        draw.percent(45) ? draw.pick({u64_max, u64_max, draw.edge()}) - 2 : 0;
    const int rise_rate = draw.pick({0, 50, 100});
    std::array<Vector, 2> pair;
    for (const std::uint64_t station : stations_) {
      const std::uint64_t count = base + draw.pick({0, 1, 2, 2});
      const bool rises = count != u64_max && draw.percent(rise_rate);
      std::array counts = {count, rises ? count + 1 : count};
      if (draw.percent(15)) counts[0] = 0;
      if (draw.percent(10)) std::swap(counts[0], counts[1]);
      for (std::size_t end = 0; end < 2; ++end) {
        if (counts[end] != 0) pair[end][station] = counts[end];
      }
    }
    if (draw.percent(10)) std::swap(pair[0], pair[1]);
    return pair;
  }

  Json check_laws(Chooser& draw) const {
    const std::uint64_t sender = draw.among(stations_);
    Json request = op("check_laws", "sender", sender);
    if (is_epoch()) {
      for (const char* end : {"lower", "upper"}) {
        request[end] = draw.percent(20) ? Json() : Json(address(draw));
      }
      const Json& known = request[draw.pick({"lower", "upper"})];
      Json chosen = known.is_null() || draw.percent(40) ? Json(address(draw)) : known;
      request["dep"] = std::move(chosen);
      return request;
    }
    std::array<std::array<Vector, 2>, 2> parts;
    for (auto& part : parts) part = progress_pair(draw);
    request["lower"] =
        for_each_rule([&](std::size_t part, Rule) { return to_wire(parts[part][0]); });
    request["upper"] =
        for_each_rule([&](std::size_t part, Rule) { return to_wire(parts[part][1]); });
    request["dep"] = for_each_rule([&](std::size_t part, Rule rule) {
      const Vector& progress = draw.among(parts[part]);
      const int ahead = draw.pick({1, 1, 1, 0, 2, -1});
      return dep(draw, rule, progress, sender, ahead);
    });
    return request;
  }

  Mix mix_;
  Numbers stations_;
  Numbers physicals_;
  Numbers logicals_;
  Numbers tags_;
  Numbers generations_;
  Numbers counters_;
  int wild_rate_;
  int copy_rate_;
  int cause_rate_;
  std::uint64_t id_scramble_;  // So that the order of ids says nothing of arrival.
  std::vector<Rule> rules_;    // None for the epoch gate, two for And.

  bool paired_ = false;
  std::optional<Address> adopted_;
  std::uint64_t pending_ = 0;
  Vector released_;
  Vector senders_;  // By id.
  Requests inserts_;
};

// Each half of an And alone, and `insert` in place of `try_insert`.
std::vector<Requests> with_plainer_parts(const Transcript& original) {
  std::vector<Requests> simpler;
  const auto is_reset = [](const Json& request) { return request.contains("gate"); };
  if (original.requests[0]["gate"].is_array() &&
      std::ranges::count_if(original.requests, is_reset) == 1) {
    for (const std::size_t half : {0, 1}) {
      for (Json& request : simpler.emplace_back(original.requests)) {
        for (const char* name : {"gate", "dep", "lower", "upper"}) {
          if (request.contains(name)) request[name] = Json(request[name][half]);
        }
      }
    }
  }
  for (std::size_t i = 0; i < original.requests.size(); ++i) {
    if (op_of(original.requests[i]) != "try_insert") continue;
    Json& request = simpler.emplace_back(original.requests)[i];
    request["op"] = "insert";
    request.erase("capacity");
  }
  return simpler;
}

// The case with a quorum gate that holds back no event, or every event. If that fails too, the
// fault is not in a gate's rule.
std::vector<Requests> with_quorum(const Transcript& original) {
  std::vector<Requests> simpler;
  if (original.requests[0]["gate"] == "quorum") return simpler;
  for (const int stations_needed : {0, 9}) {
    for (Json& request : simpler.emplace_back(original.requests)) {
      if (request.contains("gate")) request["gate"] = "quorum";
      if (request.contains("dep")) request["dep"] = stations_needed;
    }
  }
  return simpler;
}

// Dropping a release lowers its sender's count in the deps of later events.
void lower_count(Json& dep, const Json& rule, const Json& station, bool from_station) {
  if (rule.is_array()) {
    for (const std::size_t half : {0, 1}) lower_count(dep[half], rule[half], station, from_station);
  } else if (rule == "fifo" && from_station && dep != 0) {
    dep = dep.get<std::uint64_t>() - 1;
  } else if (rule == "causal") {
    Vector lowered;
    for (const Json& entry : dep) {
      lowered[entry[0]] = entry[1].get<std::uint64_t>() - (entry[0] == station ? 1 : 0);
    }
    dep = to_wire(lowered);
  }
}

// The case as if one event, inserted and then released, had never been.
std::vector<Requests> without_each_release(const Transcript& original) {
  const Requests& requests = original.requests;
  std::vector<Requests> simpler;
  for (std::size_t pop = 1; pop + 1 < requests.size(); ++pop) {
    if (op_of(requests[pop]) == "reset") return {};
    if (op_of(requests[pop]) != "pop" || original.replies[pop]["ok"].is_null()) continue;
    const auto insert = std::ranges::find_if(requests, [&](const Json& request) {
      return request.value("id", Json()) == original.replies[pop]["ok"];
    });
    const Json& station = (*insert)["stamp"][3];
    Requests rest = without(without(requests, pop), insert - requests.begin());
    for (Json& request : rest) {
      if (!request.contains("stamp")) continue;
      lower_count(request["dep"], requests[0]["gate"], station, request["stamp"][3] == station);
    }
    simpler.push_back(std::move(rest));
  }
  return simpler;
}

}  // namespace

Grammar gate_grammar() {
  return {
      .make_machine = [](Chooser& draw, std::uint64_t /*case_number*/) -> std::unique_ptr<Machine> {
        return std::make_unique<GateMachine>(draw);
      },
      .tallies = {{"insert", "capacity"}, {"try_insert", "capacity"}},
      .variants = {without_each_release, with_plainer_parts, with_quorum}};
}

}  // namespace derail::laws::machines
