#pragma once

#include <derail/laws/wire/subject.hpp>
#include <derail/model/gate/and.hpp>
#include <derail/model/gate/check_laws.hpp>
#include <derail/model/gate/epoch.hpp>
#include <derail/model/gate/event.hpp>
#include <derail/model/gate/gates.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

// Puts an Ideal-like type behind the wire ops. The templates here are compiled once for each of
// 13 gates, so all handling of JSON stays outside them.
namespace derail::laws {

/// An event's payload on the wire is any integer of 64 bits, signed or not.
struct WireId {
  std::uint64_t bits = 0;
  bool negative = false;

  bool operator==(const WireId&) const = default;
};

namespace gate_wire {

/// Holds an argument that is yet to be read, and its name for errors.
struct Argument {
  const wire::Json& value;
  const char* name;
};

// Each throws MalformedRequest.
void read(Argument argument, std::uint64_t& number);
void read(Argument argument, gate::VersionVector& vector);
void read(Argument argument, gate::EpochAddress& address);
void read(Argument argument, gate::EpochProgress& progress);
std::array<Argument, 2> halves(Argument pair);

template <class Pair>
void read(Argument argument, Pair& pair) {
  auto& [left, right] = pair;
  const std::array<Argument, 2> parts = halves(argument);
  read(parts[0], left);
  read(parts[1], right);
}

template <class Value>
Value read_as(Argument argument) {
  Value value{};
  read(argument, value);
  return value;
}

struct State {
  std::size_t pending_len = 0;
  std::vector<WireId> frontier;
  std::variant<gate::VersionVector, gate::EpochProgress,
               gate::AndProgress<gate::VersionVector, gate::VersionVector>>
      progress;
};

/// A driver runs the ops of one case on an Ideal-like object whose gate has been chosen.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Calls `try_insert` if there is a capacity, and otherwise `insert`.
  virtual std::optional<gate::AtCapacity<WireId>> insert(const gate::Stamp& stamp, Argument dep,
                                                         WireId id,
                                                         std::optional<std::size_t> capacity) = 0;
  virtual std::optional<WireId> pop() = 0;
  virtual State state() = 0;
  /// This is called for the epoch gate only.
  virtual bool adopt_epoch(const gate::EpochAddress& address) = 0;
};

template <template <class, class> class Backlog, gate::Gate G>
class DriverOf final : public Driver {
 public:
  static std::unique_ptr<Driver> start() { return std::make_unique<DriverOf>(); }

  std::optional<gate::AtCapacity<WireId>> insert(const gate::Stamp& stamp, Argument dep, WireId id,
                                                 std::optional<std::size_t> capacity) override {
    gate::Event<typename G::Dep, WireId> event{stamp, read_as<typename G::Dep>(dep), id};
    if (!capacity) {
      backlog_.insert(std::move(event));
    } else if (const auto held = backlog_.try_insert(std::move(event), *capacity); !held) {
      return gate::AtCapacity<WireId>{held.error().event.payload, held.error().capacity};
    }
    return std::nullopt;
  }

  std::optional<WireId> pop() override {
    const auto event = backlog_.pop_ready();
    if (!event) return std::nullopt;
    return event->payload;
  }

  State state() override {
    State state{backlog_.pending_len(), {}, backlog_.progress()};
    for (const auto& event : backlog_.frontier()) state.frontier.push_back(event->payload);
    return state;
  }

  bool adopt_epoch(const gate::EpochAddress& address) override {
    if constexpr (std::same_as<G, gate::EpochGate>) {
      return backlog_.adopt_epoch(address).has_value();
    } else {
      return false;
    }
  }

 private:
  Backlog<G, WireId> backlog_;
};

template <class... Gates>
struct GateList {};

/// Lists the gates that `reset` can name: each part alone, then each pair of parts, then the epoch
/// gate.
template <class A, class B, class C>
using GatesFrom = GateList<A, B, C, gate::And<A, A>, gate::And<A, B>, gate::And<A, C>,
                           gate::And<B, A>, gate::And<B, B>, gate::And<B, C>, gate::And<C, A>,
                           gate::And<C, B>, gate::And<C, C>, gate::EpochGate>;
using WireGates = GatesFrom<gate::Causal, gate::Fifo, gate::Quorum>;

using Starter = std::unique_ptr<Driver> (*)();

/// `starters` has one entry for each of WireGates.
std::unique_ptr<wire::Subject> make_subject(std::vector<Starter> starters);

template <template <class, class> class Backlog, class... Gates>
std::vector<Starter> starters_of(GateList<Gates...> /*gates*/) {
  return {&DriverOf<Backlog, Gates>::start...};
}

}  // namespace gate_wire

/// Returns your own `Backlog<Gate, Payload>` behind the gate ops. It needs Ideal's default
/// constructor, `insert`, `try_insert`, `pop_ready`, `pending_len`, `frontier`, `progress` and, for
/// EpochGate, `adopt_epoch`.
template <template <class, class> class Backlog>
std::unique_ptr<wire::Subject> gate_subject_for() {
  return gate_wire::make_subject(gate_wire::starters_of<Backlog>(gate_wire::WireGates{}));
}

}  // namespace derail::laws
