#include <derail/sim/engine/decision.hpp>
#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/internal/draw_counts.hpp>
#include <derail/sim/engine/internal/event_queue.hpp>
#include <derail/sim/world/decisions/internal/draw.hpp>

#include <gtest/gtest.h>

#include <deque>
#include <map>

namespace derail {
namespace {

TEST(Durations, PrintExactlyAndBriefly) {
  EXPECT_EQ(to_string(0ns), "0s");
  EXPECT_EQ(to_string(40ms), "40ms");
  EXPECT_EQ(to_string(1250ms), "1.25s");
  EXPECT_EQ(to_string(-3us), "-3us");
  EXPECT_EQ(to_string(90s), "90s");
  EXPECT_EQ(to_string(2h), "2h");
  EXPECT_EQ(to_string(1s + 1ns), "1.000000001s");
}

TEST(Durations, ReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_duration(" 1.5 S "), 1500ms);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("2 minutes 5 sec"), 125s);
  EXPECT_EQ(parse_duration(".5µs"), 500ns);
  EXPECT_EQ(parse_duration("0"), 0ns);
  for (const char* bad : {"", "5", "ms", "1.2.3s", "5 parsecs", "--1s", "3651d",
                          "99999999999999999999999ns", "9999999999999999999ns"}) {
    EXPECT_EQ(parse_duration(bad), std::nullopt) << bad;
  }
}

TEST(Durations, ReadBackWhatTheyPrint) {
  Dice dice(1);
  for (int i = 0; i < 2000; ++i) {
    const Duration duration = dice.spread(0ns, longest_duration);
    ASSERT_EQ(parse_duration(to_string(duration)), duration);
    ASSERT_EQ(parse_duration(to_string(-duration)), -duration);
  }
}

TEST(Outcomes, ReadBackWhatTheyPrint) {
  for (const char* text : {"3", "-2", "40ms", "dropped", "at 12ms", "lands late by 2s",
                           "crash b at 1.2s for 300ms", "move the clock of a by -5s at 1s"}) {
    EXPECT_EQ(to_string(parse_outcome(text)), text);
  }
}

TEST(Outcomes, TakeTheirPartsInAnyOrder) {
  EXPECT_EQ(parse_outcome("  AT 2 s cut a   from b For 1 min 30 s"),
            (Outcome{.what = "cut a from b", .at = Time(2s), .length = 90s}));
  for (const char* bad : {"", "crash a at", "crash a at soon", "at 1s at 2s", "crash a for -1s"}) {
    EXPECT_THROW(parse_outcome(bad), InputError) << bad;
  }
}

TEST(Streams, HaveTheKeyOfTheirNameHoweverItIsTyped) {
  constexpr Label a = "a", b = "b", put = "Put";
  const detail::Draw stream{detail::Kind::message_drop,
                            site_of(detail::Kind::message_drop, a, b, put)};
  EXPECT_EQ(stream.stream(), "net/a>b/Put/drop");
  EXPECT_EQ(stream.key(), stream_key(" NET/a > b/put/ drop"));
  EXPECT_NE(stream.key(), stream_key("net/b>a/Put/drop"));
}

TEST(DrawCounts, CountEachKeyApart) {
  detail::DrawCounts counts;
  std::map<std::uint64_t, std::uint32_t> expected;
  Dice dice(2);
  for (int i = 0; i < 5000; ++i) {
    const std::uint64_t key = dice.below(300) * 16;
    ASSERT_EQ(counts.take(key), expected[key]++);
  }
}

TEST(Dice, StayInBoundsAndReachBothEnds) {
  std::map<std::int64_t, int> spread;
  std::map<std::int64_t, int> even;
  for (std::uint64_t index = 0; index < 20'000; ++index) {
    ++spread[Dice(3, index).spread(3, 100)];
    ++even[Dice(3, index).between(-5, 4)];
  }
  EXPECT_EQ(spread.begin()->first, 3);
  EXPECT_EQ(spread.rbegin()->first, 100);
  EXPECT_GT(spread[4], 4 * spread[99]);
  ASSERT_EQ(even.size(), 10);
  for (const auto& [value, count] : even) EXPECT_NEAR(count, 2000, 200) << value;
}

TEST(Dice, CountAroundTheirMean) {
  for (const Rate mean : {percent(10), times(1), times(7)}) {
    std::uint64_t total = 0;
    for (std::uint64_t index = 0; index < 10'000; ++index)
      total += Dice(4, index).count_around(mean);
    const double expected = static_cast<double>(mean.millionths) / 100;
    EXPECT_NEAR(static_cast<double>(total), expected, expected / 10);
  }
}

// Against a multimap, which keeps equal times in order of arrival.
class QueueUnderTest {
 public:
  void push(Duration delay) {
    detail::Event& event = events_.emplace_back();
    event.time = now_ + delay;
    queue_.push(&event);
    model_.emplace(event.time, &event);
  }

  testing::AssertionResult pop() {
    now_ = model_.begin()->first;
    detail::Event* popped = queue_.pop_instant();
    for (; !model_.empty() && model_.begin()->first == now_; popped = popped->next) {
      if (popped != model_.begin()->second) return testing::AssertionFailure() << "wrong event";
      model_.erase(model_.begin());
    }
    return testing::AssertionResult(popped == nullptr && queue_.size() == model_.size());
  }

  void empty_and_refill() {
    for (detail::Event* event : queue_.take_all()) queue_.put_back(event);
  }

  [[nodiscard]] std::size_t size() const { return model_.size(); }

 private:
  Time now_{};
  std::deque<detail::Event> events_;
  detail::EventQueue queue_;
  std::multimap<Time, detail::Event*> model_;
};

void churn(std::uint64_t seed, std::int64_t fewest, std::int64_t most, int spells) {
  Dice dice(5, seed);
  QueueUnderTest queue;
  for (int spell = 0; spell < spells; ++spell) {
    const auto size = static_cast<std::size_t>(dice.spread(fewest, most));
    const Duration longest = dice.spread(1ns, 1h);
    const Duration tick = dice.below(2) == 0 ? 1ns : longest / 16 + 1ns;
    const bool any_magnitude = dice.below(3) == 0;
    for (std::size_t step = 0; step < 4000 + 4 * size; ++step) {
      if (queue.size() < size + dice.below(3)) {
        const Duration delay =
            any_magnitude ? dice.spread(0ns, longest) : dice.between(0ns, longest);
        queue.push(delay - delay % tick);
      } else {
        ASSERT_TRUE(queue.pop()) << "seed " << seed;
      }
    }
    queue.empty_and_refill();
  }
  while (queue.size() > 0) ASSERT_TRUE(queue.pop()) << "seed " << seed;
}

TEST(EventQueue, KeepsOrderWhileDelaysAndSizesChange) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) churn(seed, 1, 3000, 8);
}

TEST(EventQueue, KeepsOrderWhenLargeEnoughForASecondLevel) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) churn(seed, 5000, 10'000, 4);
}

}  // namespace
}  // namespace derail
