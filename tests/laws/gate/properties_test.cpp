#include <derail/laws/gate/generators.hpp>
#include <derail/model/gate/and.hpp>
#include <derail/model/gate/check_laws.hpp>
#include <derail/model/gate/gates.hpp>
#include <derail/model/gate/ideal.hpp>
#include <derail/model/gate/producer.hpp>
#include <derail/model/gate/reference.hpp>

#include <gtest/gtest.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

namespace derail::laws {
namespace {

using gate::StationId;
using gate::VersionVector;

void expect_property(const auto& property, int cases = 200) {
  rc::detail::TestListenerAdapter silent;
  const auto result = rc::detail::checkTestable(
      property, rc::detail::TestMetadata{}, rc::detail::TestParams{.seed = 1, .maxSuccess = cases},
      silent, std::unordered_map<std::string, rc::detail::Reproduce>{});
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

TEST(VersionVectorProperty, MergeAndOrderArePointwise) {
  expect_property([](const VersionVector& a, const VersionVector& b) {
    VersionVector merged = a;
    merged.merge(b);
    bool below = true;
    for (const StationId station : {StationId{1}, StationId{2}, StationId{3}}) {
      RC_ASSERT(merged[station] == std::max(a[station], b[station]));
      below = below && a[station] <= b[station];
    }
    RC_ASSERT((a <= b) == below);
    RC_ASSERT((b >= a) == below);
  });
}

TEST(ProducerProperty, StampsRiseAboveAllSeen) {
  expect_property(
      [](const std::vector<gate::Stamp>& remotes) {
        gate::Producer producer = *gate::Producer::create(StationId{1});
        gate::Stamp highest;
        for (const gate::Stamp& remote : remotes) {
          const auto reading = *examples<std::uint8_t>();
          producer.observe(reading, remote, {});
          const auto event = producer.produce(reading, 0, 0);
          RC_PRE(event.has_value());
          RC_ASSERT(event->stamp > std::max(highest, remote));
          highest = event->stamp;
        }
      },
      30);
}

TEST(Generators, ProgressRisesFromItsStart) {
  int rises = 0;
  expect_property([&](StationId sender, const gate::EpochAddress& address) {
    const auto lower = *progress_from<gate::EpochGate>();
    const auto upper = *progress_from<gate::EpochGate>(lower);
    rises += lower < upper ? 1 : 0;
    RC_ASSERT(gate::check_gate_laws<gate::EpochGate>(lower, upper, sender, address).has_value());
  });
  EXPECT_GT(rises, 20);
}

/// Ideal and its reference, given the same operations.
template <gate::Gate G>
class Lockstep {
 public:
  /// Numbers in deps follow `tide`, so that events keep coming due.
  void step(const Tape& tape, std::uint64_t tide, bool filling) {
    Draw draw(tape, 3, tide);
    const std::uint64_t op = draw.choice(4) * 4 + tape.back() % 4;
    if (op == 0) {
      ideal_ = gate::Ideal<G, int>(ideal_.progress(), ideal_.held());
    } else if (op == 1) {
      adopt(draw);
    } else if (op < (filling ? 3 : 11)) {
      RC_ASSERT(payload(ideal_.pop_ready()) == payload(reference_.pop_ready()));
    } else {
      insert(draw, op % 4 == 0);
    }
    RC_ASSERT(ideal_.pending_len() == reference_.pending_len());
    RC_ASSERT((ideal_.progress() == reference_.progress()));
    RC_ASSERT(payloads(ideal_.frontier()) == payloads(reference_.frontier()));
  }

  [[nodiscard]] std::size_t pending_len() const { return ideal_.pending_len(); }

 private:
  using Event = gate::Event<typename G::Dep, int>;

  static int payload(const std::optional<Event>& event) { return event ? event->payload : 0; }
  static std::vector<int> payloads(const std::vector<const Event*>& events) {
    std::vector<int> ids;
    ids.reserve(events.size());
    for (const Event* event : events) ids.push_back(event->payload);
    return ids;
  }

  void insert(Draw& draw, bool bounded) {
    const Event event{draw.any<gate::Stamp>(), draw.any<typename G::Dep>(), ++inserted_};
    if (bounded) {
      RC_ASSERT(ideal_.try_insert(event, 30).has_value() ==
                reference_.try_insert(event, 30).has_value());
    } else {
      ideal_.insert(event);
      reference_.insert(event);
    }
  }

  void adopt([[maybe_unused]] Draw& draw) {
    if constexpr (std::same_as<G, gate::EpochGate>) {
      const auto address = draw.any<gate::EpochAddress>();
      RC_ASSERT(ideal_.adopt_epoch(address).has_value() ==
                reference_.adopt_epoch(address).has_value());
    }
  }

  gate::Ideal<G, int> ideal_;
  gate::ReferenceIdeal<G, int> reference_;
  int inserted_ = 0;
};

template <gate::Gate G>
void expect_ideal_matches_reference() {
  std::size_t deepest = 0;
  const auto histories = rc::gen::container<std::vector<Tape>>(rc::gen::resize(20, tapes(false)));
  const auto property = [&] {
    Lockstep<G> lockstep;
    std::size_t steps = 0;
    for (const Tape& tape : *rc::gen::scale(8, histories)) {
      lockstep.step(tape, 3 + steps / 10, steps / 120 % 2 == 0);
      deepest = std::max(deepest, lockstep.pending_len());
      ++steps;
    }
  };
  expect_property(property, 30);
  EXPECT_GT(deepest, 40) << "the backlog must outgrow scanning";
}

struct WithoutWakeups : gate::Causal {};

TEST(IdealProperty, MatchesReferenceWithCausal) { expect_ideal_matches_reference<gate::Causal>(); }
TEST(IdealProperty, MatchesReferenceWithFifo) { expect_ideal_matches_reference<gate::Fifo>(); }
TEST(IdealProperty, MatchesReferenceWithQuorum) { expect_ideal_matches_reference<gate::Quorum>(); }
TEST(IdealProperty, MatchesReferenceWithEpochs) {
  expect_ideal_matches_reference<gate::EpochGate>();
}
TEST(IdealProperty, MatchesReferenceWithNestedAnd) {
  expect_ideal_matches_reference<gate::And<gate::Fifo, gate::And<gate::Quorum, gate::Fifo>>>();
}
TEST(IdealProperty, MatchesReferenceWithAPlainGate) {
  expect_ideal_matches_reference<WithoutWakeups>();
}

}  // namespace
}  // namespace derail::laws
