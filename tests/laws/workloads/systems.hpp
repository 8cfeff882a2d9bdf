#pragma once

#include <derail/laws/workloads/workloads.hpp>
#include <derail/model/coverage/memory.hpp>
#include <derail/sim/engine/dice.hpp>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <string>
#include <vector>

// For each workload, a system that answers one request at a time, and bugs to plant in it. The
// sound ones use all the freedom that their laws leave.
namespace derail::workloads::toy {

enum class Bug {
  none,
  // The server around a system has these.
  applies_refused,
  applies_duplicates,
  stays_down,
  // Systems have these.
  forgets,
  invents,
  reorders,
  skips,
  cursor_is_inclusive,
  page_too_long,
  stale_replica,
  cas_never_swaps,
  ignores_causes,
  leaves_ranges_apart,
  gaps_overshoot,
};

struct SystemBase {
  explicit SystemBase(Bug planted, std::uint64_t seed = 0) : bug(planted), dice(seed) {}

  Bug bug;
  Dice dice;
};

template <class Workload>
struct System;

template <>
struct System<Log> : SystemBase {
  using SystemBase::SystemBase;

  Done apply(const Log::Append& append, std::size_t /*client*/) {
    const bool overtakes = bug == Bug::reorders && values.size() > shown;
    values.insert(values.end() - (overtakes ? 1 : 0),
                  append.value + (bug == Bug::invents ? 500 : 0));
    return {};
  }

  // Each client has its own cursors for the same places, and pages are often short or empty.
  Log::Page apply(const Log::Read& read, std::size_t client) {
    std::size_t place = read.after ? read.after->number() / 100 : 0;
    if (bug == Bug::cursor_is_inclusive && place > 0) --place;
    std::size_t size = dice.below(3) == 0 ? dice.below(read.limit) : read.limit;
    if (bug == Bug::page_too_long) ++size;
    Log::Page page;
    for (; place < values.size() && page.size() < size; ++place) {
      if (bug == Bug::skips && !page.empty() && dice.below(8) == 0) continue;
      page.push_back({Cursor(static_cast<Value>(100 * (place + 1) + client)), values[place]});
      shown = std::max(shown, place + 1);
    }
    return page;
  }

  void crash() {
    if (bug == Bug::forgets && !values.empty()) values.pop_back();
  }

  std::vector<Value> values;
  std::size_t shown = 0;
};

template <>
struct System<Kv> : SystemBase {
  using SystemBase::SystemBase;

  Done apply(const Kv::Put& put, std::size_t /*client*/) {
    set(put.key, put.value + (bug == Bug::invents ? 500 : 0));
    return {};
  }
  Done apply(const Kv::Delete& erase, std::size_t /*client*/) {
    set(erase.key, std::nullopt);
    return {};
  }
  std::optional<Value> apply(const Kv::Get& get, std::size_t client) {
    return (bug == Bug::stale_replica && client == 1 ? previous : latest)[get.key];
  }
  bool apply(const Kv::Cas& cas, std::size_t /*client*/) {
    if (latest[cas.key] != cas.from || bug == Bug::cas_never_swaps) return false;
    set(cas.key, cas.to);
    return true;
  }

  void set(const std::string& key, std::optional<Value> value) {
    previous[key] = std::exchange(latest[key], value);
  }
  void crash() {
    if (bug == Bug::forgets) latest = previous;
  }

  std::map<std::string, std::optional<Value>> latest, previous;
};

template <>
struct System<Queue> : SystemBase {
  using SystemBase::SystemBase;

  Done apply(const Queue::Push& push, std::size_t /*client*/) {
    values.push_back(push.value + (bug == Bug::invents ? 500 : 0));
    return {};
  }

  // A value is often not ready, and often given again.
  std::optional<Value> apply(const Queue::Take& /*take*/, std::size_t /*client*/) {
    if (values.empty() || dice.below(8) == 0) return std::nullopt;
    const Value value = values.front();
    values.pop_front();
    if (dice.below(5) == 0) values.push_back(value);
    return value;
  }

  void crash() {
    if (bug == Bug::forgets) values.clear();
  }

  std::deque<Value> values;
};

template <>
struct System<Broadcast> : SystemBase {
  using SystemBase::SystemBase;

  Done apply(const Broadcast::Produce& produce, std::size_t client) {
    produced.push_back(produce.value + (bug == Bug::invents ? 500 : 0));
    lists[client].push_back(produced.back());
    return {};
  }

  // The order of production is causal, and a node lags behind it by any amount.
  std::vector<Value> apply(const Broadcast::Delivered& /*delivered*/, std::size_t client) {
    std::vector<Value>& list = lists[client];
    std::vector<Value> due = produced;
    if (bug == Bug::ignores_causes) std::ranges::reverse(due);
    if (bug == Bug::skips && !due.empty()) due.pop_back();
    if (dice.below(2) == 0) due.resize(dice.below(due.size() + 1));
    for (const Value value : due) {
      if (std::ranges::count(list, value) == 0) list.push_back(value);
    }
    return list;
  }

  void crash() {
    if (bug == Bug::forgets) lists.clear();
  }

  std::vector<Value> produced;
  std::map<std::size_t, std::vector<Value>> lists;
};

template <>
struct System<Coverage> : SystemBase {
  using SystemBase::SystemBase;

  Done apply(const Coverage::Record& record, std::size_t /*client*/) {
    const auto [start, end] = record.span;
    if (!store->record(record.key, {start, end + (bug == Bug::invents ? 1 : 0)})) std::abort();
    return {};
  }
  coverage::Ranges apply(const Coverage::Covered& covered, std::size_t /*client*/) {
    coverage::Ranges ranges = store->covered(covered.key).value();
    if (bug == Bug::leaves_ranges_apart && !ranges.empty()) {
      ranges.push_back({ranges.back().end - 1, ranges.back().end});
    }
    return ranges;
  }
  coverage::Ranges apply(const Coverage::Gaps& gaps, std::size_t /*client*/) {
    coverage::Ranges ranges = store->gaps(gaps.key, gaps.up_to).value();
    if (bug == Bug::gaps_overshoot && !ranges.empty())
      ranges = {{ranges.front().start, gaps.up_to}};
    return ranges;
  }

  void crash() {
    if (bug == Bug::forgets) store = std::make_shared<coverage::InMemoryCoverage>();
  }

  std::shared_ptr<coverage::CoverageStore> store = std::make_shared<coverage::InMemoryCoverage>();
};

template <class Workload>
typename Workload::Reply reply_of(System<Workload>& system,
                                  const typename Workload::Request& request, std::size_t client) {
  const auto apply = [&]<class One>(const One& one) {
    return typename Workload::Reply(std::in_place_type<typename One::Reply>,
                                    system.apply(one, client));
  };
  return std::visit(apply, request);
}

}  // namespace derail::workloads::toy
