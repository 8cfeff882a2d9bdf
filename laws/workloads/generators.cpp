#include <derail/laws/workloads/internal/generators.hpp>
#include <derail/sim/engine/dice.hpp>

#include <algorithm>

namespace derail::workloads {
namespace {

/// Gives the place of a request's type among those of its workload.
template <class One, class Request>
constexpr std::size_t place_in = 0;
template <class One, class First, class... Others>
constexpr std::size_t place_in<One, std::variant<First, Others...>> =
    std::same_as<One, First> ? 0 : 1 + place_in<One, std::variant<Others...>>;

Dice dice_for(const Requester& client, DueOperation due) {
  return Dice(combine(combine(client.number, due.op), combine(due.variant, due.id)));
}

/// A client's values begin with its number: those of the second are 2000, 2001 and so on.
Value value_for(const Requester& client, std::int64_t count) {
  return count / 1000 * 100'000'000 + static_cast<Value>(client.number) * 1000 + count % 1000;
}

/// Early keys come more often, so that operations collide however many keys there are.
std::size_t pick_key(Dice& dice, std::size_t keys) { return dice.below(1 + dice.below(keys)); }

std::string key_name(std::size_t key) {
  std::string name(1, "xyz"[key % 3]);
  for (key /= 3; key > 0; key = (key - 1) / 26) name += static_cast<char>('a' + (key - 1) % 26);
  return name;
}

}  // namespace

// The log.

Log::Request Generator<Log>::request(const Requester& client, DueOperation due) const {
  if (due.op == place_in<Log::Append, Log::Request>) return Log::Append{value_for(client, due.id)};
  constexpr std::array<std::size_t, 6> limits{1, 2, 3, 5, 10, 100};
  Dice dice = dice_for(client, due);
  Log::Read read{.limit = limits[dice.below(limits.size())]};
  // Most reads follow the log as a consumer does. Others go back to any place, or to the start.
  const std::uint64_t percentile = dice.below(100);
  const auto own = last_cursors_.find(client.number);
  if (percentile < 55 && own != last_cursors_.end()) {
    read.after = own->second;
  } else if (percentile < 85 && !cursors_.empty()) {
    const std::size_t back = dice.below(1 + dice.below(cursors_.size()));
    read.after = cursors_[cursors_.size() - 1 - back];
  }
  return read;
}

std::optional<Log::Request> Generator<Log>::final_request(const Requester& client) const {
  constexpr std::size_t limit = 100;
  if (!client.ops[place_in<Log::Read, Log::Request>]) return std::nullopt;
  const auto found = scans_.find(client.number);
  if (found == scans_.end()) return Log::Read{std::nullopt, limit};
  const Scan& scan = found->second;
  // A log with more entries than appends has broken a law, and may have no end.
  if (scan.length > appends_ || (scan.is_at_end && scan.seen.size() == owed_.size())) return {};
  return Log::Read{scan.after, limit};
}

void Generator<Log>::sent(const Sending& /*sending*/, const Log::Request& request) {
  if (std::holds_alternative<Log::Append>(request)) ++appends_;
}

bool Generator<Log>::answered(const Sending& sending, const Log::Request& request,
                              const Answer<Log::Reply>& answer) {
  if (!answer) return false;
  if (const auto* const append = std::get_if<Log::Append>(&request)) {
    owed_.insert(append->value);
    return true;
  }
  const auto& page = std::get<Log::Page>(*answer);
  for (const auto& [cursor, value] : page) {
    owed_.insert(value);
    if (read_.insert(value).second) cursors_.push_back(cursor);
  }
  if (!page.empty()) last_cursors_.insert_or_assign(sending.client.number, page.back().cursor);
  if (sending.is_final) {
    Scan& scan = scans_[sending.client.number];
    for (const Log::Entry& entry : page) scan.seen.insert(entry.value);
    scan.length += page.size();
    scan.is_at_end = page.empty();
    if (!page.empty()) scan.after = page.back().cursor;
  }
  return !page.empty();
}

// Keys and values.

void FinalReadsOfKeys::done(const Requester& client, std::size_t key, std::size_t op) {
  done_.insert({client.number, key, op});
}

std::optional<std::pair<std::size_t, std::size_t>> FinalReadsOfKeys::next(
    const Requester& client, std::bitset<4> reads) const {
  const std::set<std::size_t> first{0};
  for (const std::size_t key : keys_.empty() ? first : keys_) {
    for (std::size_t op = 0; op < reads.size(); ++op) {
      if (reads[op] && client.ops[op] && !done_.contains({client.number, key, op}))
        return {{key, op}};
    }
  }
  return std::nullopt;
}

Generator<Kv>::Generator(std::size_t keys) {
  for (std::size_t key = 0; key < keys; ++key) keys_.push_back({key_name(key)});
}

Kv::Request Generator<Kv>::request(const Requester& client, DueOperation due) const {
  Dice dice = dice_for(client, due);
  const Key& key = keys_[pick_key(dice, keys_.size())];
  const std::int64_t count = 2 * std::int64_t{due.id};
  if (due.op == place_in<Kv::Put, Kv::Request>) return Kv::Put{key.name, value_for(client, count)};
  if (due.op == place_in<Kv::Get, Kv::Request>) return Kv::Get{key.name};
  if (due.op == place_in<Kv::Delete, Kv::Request>) return Kv::Delete{key.name};
  Kv::Cas cas{key.name, std::nullopt, value_for(client, count + 1)};
  const std::uint64_t percentile = dice.below(100);
  if (percentile < 90) cas.from = percentile < 70 ? key.latest : key.previous;
  return cas;
}

std::optional<Kv::Request> Generator<Kv>::final_request(const Requester& client) const {
  const auto next = final_reads_.next(client, 1U << place_in<Kv::Get, Kv::Request>);
  if (!next) return std::nullopt;
  return Kv::Get{keys_[next->first].name};
}

std::size_t Generator<Kv>::key_of(const Kv::Request& request) const {
  const auto find = [&](const auto& one) { return std::ranges::find(keys_, one.key, &Key::name); };
  return std::visit(find, request) - keys_.begin();
}

void Generator<Kv>::sent(const Sending& /*sending*/, const Kv::Request& request) {
  if (!std::holds_alternative<Kv::Get>(request)) final_reads_.written(key_of(request));
}

bool Generator<Kv>::answered(const Sending& sending, const Kv::Request& request,
                             const Answer<Kv::Reply>& answer) {
  if (!answer) return false;
  const std::size_t place = key_of(request);
  if (sending.is_final) final_reads_.done(sending.client, place, request.index());
  Key& key = keys_[place];
  std::optional<Value> now;
  if (const auto* const put = std::get_if<Kv::Put>(&request)) {
    now = put->value;
  } else if (const auto* const cas = std::get_if<Kv::Cas>(&request)) {
    now = std::get<bool>(*answer) ? cas->to : key.latest;
  } else if (std::holds_alternative<Kv::Get>(request)) {
    now = std::get<std::optional<Value>>(*answer);
  }
  if (now != key.latest) key.previous = std::exchange(key.latest, now);
  return true;
}

// The queue.

Queue::Request Generator<Queue>::request(const Requester& client, DueOperation due) {
  if (due.op == place_in<Queue::Take, Queue::Request>) return Queue::Take();
  return Queue::Push{value_for(client, due.id)};
}

std::optional<Queue::Request> Generator<Queue>::final_request(const Requester& client) const {
  if (!client.ops[place_in<Queue::Take, Queue::Request>]) return std::nullopt;
  if (drained_.contains(client.number) && untaken_.size() <= takes_in_doubt_) return std::nullopt;
  return Queue::Take();
}

void Generator<Queue>::sent(const Sending& sending, const Queue::Request& request) {
  ++(std::holds_alternative<Queue::Take>(request) ? takes_in_doubt_ : pushes_);
  drained_.erase(sending.client.number);
}

bool Generator<Queue>::answered(const Sending& sending, const Queue::Request& request,
                                const Answer<Queue::Reply>& answer) {
  if (const auto* const push = std::get_if<Queue::Push>(&request)) {
    if (answer && !taken_.contains(push->value)) untaken_.insert(push->value);
    return true;
  }
  if (answer || answer.error().kind == RequestError::Kind::refused) --takes_in_doubt_;
  if (!answer) return false;
  if (const auto& value = std::get<std::optional<Value>>(*answer)) {
    untaken_.erase(*value);
    if (taken_.insert(*value).second || !sending.is_final) return true;
    // At least once allows any number of repeats, so a queue need never be empty.
    if (++final_repeats_ <= 2 * pushes_) return true;
  }
  if (sending.is_final) drained_.insert(sending.client.number);
  return false;
}

// Broadcast.

Broadcast::Request Generator<Broadcast>::request(const Requester& client, DueOperation due) {
  if (due.op == place_in<Broadcast::Delivered, Broadcast::Request>) return Broadcast::Delivered();
  return Broadcast::Produce{value_for(client, due.id)};
}

std::optional<Broadcast::Request> Generator<Broadcast>::final_request(
    const Requester& client) const {
  if (!client.ops[place_in<Broadcast::Delivered, Broadcast::Request>]) return std::nullopt;
  // A list as long as this has every value, or else repeats one.
  const auto found = final_lengths_.find(client.number);
  if (found != final_lengths_.end() && found->second >= owed_.size()) return std::nullopt;
  return Broadcast::Delivered();
}

bool Generator<Broadcast>::answered(const Sending& sending, const Broadcast::Request& request,
                                    const Answer<Broadcast::Reply>& answer) {
  if (!answer) return false;
  if (const auto* const produce = std::get_if<Broadcast::Produce>(&request)) {
    owed_.insert(produce->value);
    return true;
  }
  const auto& list = std::get<std::vector<Value>>(*answer);
  owed_.insert(list.begin(), list.end());
  if (sending.is_final) final_lengths_[sending.client.number] = list.size();
  return false;
}

// Coverage.

// After the first, each key differs from it in one part, which a store must not overlook.
Generator<Coverage>::Generator(std::size_t keys) {
  keys_.resize(keys, {"archive", "orders", 0});
  for (std::size_t key = 1; key < keys; ++key) {
    const std::size_t round = (key + 2) / 3;
    if (key % 3 == 1) keys_[key].partition = static_cast<std::int32_t>(round);
    if (key % 3 == 2) keys_[key].topic += std::to_string(round);
    if (key % 3 == 0) keys_[key].sink += std::to_string(round);
  }
}

// Spans spread as ids rise, so that they keep overlapping, touching and leaving gaps.
Coverage::Request Generator<Coverage>::request(const Requester& client, DueOperation due) const {
  Dice dice = dice_for(client, due);
  const coverage::Key& key = keys_[pick_key(dice, keys_.size())];
  if (due.op == place_in<Coverage::Covered, Coverage::Request>) return Coverage::Covered{key};
  if (due.op == place_in<Coverage::Gaps, Coverage::Request>) {
    return Coverage::Gaps{key, dice.between(0, furthest_ + 4)};
  }
  const coverage::Offset start = dice.between(0, 16 + 4 * std::int64_t{due.id});
  return Coverage::Record{key, {start, start + dice.between(0, 8)}};
}

std::optional<Coverage::Request> Generator<Coverage>::final_request(const Requester& client) const {
  constexpr std::size_t covered = place_in<Coverage::Covered, Coverage::Request>;
  constexpr std::size_t gaps = place_in<Coverage::Gaps, Coverage::Request>;
  const auto next = final_reads_.next(client, 1U << covered | 1U << gaps);
  if (!next) return std::nullopt;
  if (next->second == covered) return Coverage::Covered{keys_[next->first]};
  return Coverage::Gaps{keys_[next->first], furthest_ + 1};
}

std::size_t Generator<Coverage>::key_of(const Coverage::Request& request) const {
  const auto find = [&](const auto& one) { return std::ranges::find(keys_, one.key); };
  return std::visit(find, request) - keys_.begin();
}

void Generator<Coverage>::sent(const Sending& /*sending*/, const Coverage::Request& request) {
  const auto* const record = std::get_if<Coverage::Record>(&request);
  if (record == nullptr) return;
  final_reads_.written(key_of(request));
  furthest_ = std::max(furthest_, record->span.end);
}

bool Generator<Coverage>::answered(const Sending& sending, const Coverage::Request& request,
                                   const Answer<Coverage::Reply>& answer) {
  if (answer && sending.is_final)
    final_reads_.done(sending.client, key_of(request), request.index());
  return answer.has_value();
}

}  // namespace derail::workloads
