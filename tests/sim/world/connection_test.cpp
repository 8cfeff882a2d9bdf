#include "staging.hpp"

#include <gmock/gmock.h>

namespace derail::staging {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Talk = std::function<void(Node&, const Connection&)>;

template <class T>
bool tell(Node& self, const NetResult<T>& result) {
  if (!result) self.note("{}", result.error().message());
  return result.has_value();
}

// Notes each read, until the connection ends.
void note_reads(Node& self, const Connection& connection) {
  for (;;) {
    const auto bytes = connection.read();
    if (!tell(self, bytes)) return;
    self.note("{}", bytes->empty() ? "end" : *bytes);
    if (bytes->empty()) return;
  }
}

// In its first life a connects to b, which takes until 2ms. Then each does its part.
Build pair_of(const Talk& client, const Talk& server) {
  return [=](World& world) {
    world.fault_phase(2min, 2min);
    const Address b = world.add_node("b", [=](Node& self) {
      const Listener listener = self.listen(80).value();
      server(self, listener.accept().value());
      self.serve();
    });
    world.add_node("a", [=](Node& self) {
      if (self.restarts() > 0) return;
      if (const auto connection = self.connect(b, 80); tell(self, connection)) {
        client(self, *connection);
      }
    });
  };
}

void say_two_words(Node& self, const Connection& connection) {
  tell(self, connection.write("hello"));
  self.sleep(10ms);
  tell(self, connection.write("world"));
  connection.close_write();
  note_reads(self, connection);
}

Staged two_words(const Lines& entries, const Settings& settings = {}) {
  return stage(pair_of(say_two_words, note_reads), entries, settings);
}

TEST(Connections, CarryBytesAndCloseEachHalf) {
  const Staged run = two_words({});
  EXPECT_EQ(run.notes, (Lines{"3ms b hello", "13ms b world", "13ms b end", "14ms a end"}));
  for (const char* line : {"0s a sends Connect{port 80} (connection 1) to b",
                           "2ms a receives Accept (connection 1) from b",
                           "3ms b receives \"hello\" (connection 1) from a",
                           "13ms b sends Close (connection 1) to a"}) {
    EXPECT_THAT(run.trace, Contains(line));
  }
}

TEST(Connections, ShowFewBytesExactlyAndManyByTheirText) {
  const auto shown = [](const std::string& bytes) {
    const auto send = [=](Node& self, const Connection& peer) { tell(self, peer.write(bytes)); };
    return stage(pair_of(send, [](Node&, const Connection&) {})).trace;
  };
  const auto sending = [](const std::string& text) {
    return Contains("2ms a sends " + text + " (connection 1) to b");
  };
  const std::string zeros(20, '\0');
  EXPECT_THAT(shown("\x02\\\r\n"), sending(R"("\x02\\\r\n")"));
  EXPECT_THAT(shown("@" + zeros + "select 1" + zeros), sending("49 bytes \"·select 1·\""));
  EXPECT_THAT(shown(std::string(99, 'x')), sending("99 bytes \"" + std::string(60, 'x') + "…\""));
}

TEST(Connections, TakeTheLatencyOfEachHopAndTheJitterOfTheirLink) {
  const auto with_hub = [](World& world) {
    world.add_node("hub", [](Node&) {});
    pair_of(say_two_words, note_reads)(world);
  };
  EXPECT_EQ(stage(with_hub, {}, {{"topology", "star"}}).notes.at(0), "6ms b hello");
  const Staged jittery = two_words({"net/a>b/jitter#0 = 9ms"});
  EXPECT_THAT(jittery.unused, IsEmpty());
  EXPECT_NE(jittery.notes.at(0), "3ms b hello");
}

TEST(Connections, SplitStallAndResetTheListedWrites) {
  EXPECT_THAT(two_words({"net/a>b/port 80/split#0 = 2"}).notes,
              ElementsAre("3ms b he", "4ms b llo", "13ms b world", "13ms b end", "14ms a end"));
  EXPECT_THAT(two_words({"net/a>b/port 80/fault#0 = stalls for 1s"}).notes,
              ElementsAre("1.003s b helloworld", "1.003s b end", "1.004s a end"));
  EXPECT_THAT(two_words({"net/a>b/port 80/split#1 = 1", "net/a>b/port 80/fault#1 = reset"}).notes,
              ElementsAre("3ms b hello", "12ms a Connection reset by peer", "13ms b w",
                          "13ms b Connection reset by peer"));
  EXPECT_THAT(two_words({"net/a>b/port 80/receiver#0 = crash"}).trace, Contains("3ms b crashes"));
}

TEST(Connections, WaitForACutOrCloggedLinkUntilTheyTimeOut) {
  for (const std::string block : {"cut a to b", "clog a to b"}) {
    EXPECT_EQ(two_words({}, {{"script", "at 5ms " + block + " for 10s"}}).notes.at(1),
              "10.005s b world");
    EXPECT_THAT(two_words({}, {{"script", "at 5ms " + block + " for 1m"}}).notes,
                ElementsAre("3ms b hello", "30.013s a Connection timed out"));
  }
  EXPECT_THAT(two_words({"net/a>b/port 80/fault#0 = stalls for 5s"}, {{"tcp_timeout", "1s"}}).notes,
              ElementsAre("1.003s a Connection timed out"));
}

TEST(Connections, AreNotMadeIfEitherWayIsCutOrNobodyListens) {
  for (const char* cut : {"at 0.5ms cut a to b", "at 0.5ms cut b to a"}) {
    EXPECT_THAT(two_words({}, {{"script", cut}}).notes,
                Contains(::testing::EndsWith("a Connection timed out")));
  }
  EXPECT_THAT(two_words({}, {{"script", "at 0.5ms crash b"}}).notes,
              ElementsAre("2ms a Connection refused"));
}

TEST(Connections, AreClosedByAKilledProcessAfterWhatItSent) {
  EXPECT_THAT(two_words({}, {{"script", "at 2.5ms crash a"}}).notes,
              ElementsAre("3ms b hello", "3.5ms b end"));
}

TEST(Connections, FallSilentAtAPowerCutAndAreResetOnceThePeerIsBack) {
  const Lines power_cut{"net/b/crash#0 = power cut"};
  const std::string told = "5ms b is without power, so its connections fall silent";
  EXPECT_THAT(two_words(power_cut, {{"script", "at 5ms crash b for 1s"}}).notes,
              ElementsAre("3ms b hello", told, "1.006s a Connection reset by peer"));
  EXPECT_THAT(two_words(power_cut, {{"script", "at 5ms crash b for 1m"}}).notes,
              ElementsAre("3ms b hello", told, "30.013s a Connection timed out"));
}

TEST(Connections, LosePowerWithTheirNodesDisk) {
  const Build build = pair_of(say_two_words, [](Node& self, const Connection& connection) {
    static_cast<void>(self.disk().create("log"));
    note_reads(self, connection);
  });
  const Settings crash{{"script", "at 5ms crash b for 1s"}};
  EXPECT_EQ(stage(build, {"disk/b/b/crash#0 = power cut loses unsynced"}, crash).notes.back(),
            "1.006s a Connection reset by peer");
  EXPECT_EQ(stage(build, {"net/b/crash#0 = power cut"}, crash).unused.size(), 1)
      << "the disk has decided that it was the process only";
}

TEST(Connections, BufferForAPausedNodeAndThenHoldTheWriterWithoutTimingOut) {
  constexpr std::size_t size = 2 * connection_buffer;
  const auto flood = [](Node& self, const Connection& connection) {
    tell(self, connection.write(std::string(size, 'x')));
    self.note("buffered");
    tell(self, connection.write("y", 1s));
    tell(self, connection.write("z"));
  };
  const auto take_all = [](Node& self, const Connection& connection) {
    self.note("{}", connection.read_until("z").value().size() - size);
  };
  EXPECT_THAT(stage(pair_of(flood, take_all), {}, {{"script", "at 2ms pause b for 1m"}}).notes,
              ElementsAre("3ms a buffered", "1.003s a Connection timed out", "60.003s b 1"));
}

TEST(Connections, ResetThePeerWhenClosedWithUnreadBytesOrWrittenToAfterwards) {
  const auto leave_after = [](Duration time) {
    return pair_of(say_two_words, [=](Node& self, const Connection&) { self.sleep(time); });
  };
  EXPECT_EQ(stage(leave_after(5ms)).notes.at(0), "12ms a Connection reset by peer");
  EXPECT_EQ(stage(leave_after(0ms)).notes.at(0), "12ms a Broken pipe");
}

TEST(Connections, KeepTheBytesOfAReadThatTimesOutOrIsCutShort) {
  const auto read_in_parts = [](Node& self, const Connection& connection) {
    tell(self, connection.read_exactly(7, 5ms));
    self.note("{}", connection.read_until("ow").value());
    tell(self, connection.read_exactly(5));
    self.note("{}", connection.read(3).value());
    connection.close();
    tell(self, connection.read());
  };
  EXPECT_THAT(stage(pair_of(say_two_words, read_in_parts)).notes,
              ElementsAre("6ms b Connection timed out", "13ms b hellow", "13ms b No data available",
                          "13ms b orl", "13ms b Transport endpoint is not connected",
                          "14ms a Connection reset by peer"));
}

TEST(Connections, WithinOneNodeTakeNoTimeAndFreeTheirPort) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      {
        const Listener listener = self.listen(80).value();
        tell(self, self.listen(80));
        tell(self, self.connect(self.address(), 80)->write("hi"));
        note_reads(self, listener.accept().value());
        tell(self, listener.accept(1ms));
      }
      tell(self, self.connect(self.address(), 80));
    });
  });
  EXPECT_THAT(run.notes, ElementsAre("0s a Address already in use", "0s a hi", "0s a end",
                                     "1ms a Connection timed out", "1ms a Connection refused"));
}

// Each connection carries one endless pattern, in writes of every size, and has it sent back.
char pattern_at(std::size_t offset) { return static_cast<char>(offset % 251); }

void echo_patterns(World& world) {
  world.fault_phase(300ms, 300ms);
  world.tcp_timeout(100ms);
  const Law intact = world.always("bytes arrive once and in order");
  const Address server = world.add_node("server", [](Node& self) {
    const Listener listener = self.listen(80).value();
    for (;;) {
      self.spawn("echo", [connection = listener.accept().value()] {
        for (auto bytes = connection.read(); bytes && !bytes->empty(); bytes = connection.read()) {
          if (!connection.write(*bytes)) return;
        }
      });
    }
  });
  const auto rounds = world.keep<int>();
  world.add_node("client", [=](Node& self) {
    std::string pattern(connection_buffer * 2, 0);
    for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = pattern_at(i);
    for (;; self.sleep(5ms)) {
      const auto connection = self.connect(server, 80);
      for (std::size_t sent = 0; connection && connection->is_open();) {
        const std::size_t size = 1 + self.choose("size", std::size_t{1} << self.choose("bits", 18));
        const std::string_view bytes = std::string_view(pattern).substr(sent % 251, size);
        if (!connection->write(bytes)) break;
        const auto echo = connection->read_exactly(bytes.size(), 1s);
        if (!echo) break;
        intact.check_equal("bytes differ", true, *echo == bytes);
        sent += bytes.size();
        *rounds += self.healed() ? 1 : 0;
      }
    }
  });
  world.eventually("the echo works", [=] { return *rounds > 0; });
}

TEST(Connections, StayIntactUnderEveryFaultAndReplayFromTheirDecisions) {
  PerFault<std::uint64_t> fired;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const RunResult plain = run_seed(echo_patterns, {}, find_strategy(), seed);
    ASSERT_EQ(broken_law(plain), "") << seed;
    for (const FaultInfo& info : all_faults) fired[info.fault] += plain.faults[info.fault];
    DecisionList listed;
    const auto keep = [&](const Decision& decision) { listed.decisions.push_back(decision); };
    const RunResult watched =
        run_seed(echo_patterns, {}, find_strategy(), seed, {keep, [](const Step&) {}});
    ASSERT_EQ(watched.digest, plain.digest) << seed;
    const RunResult replayed = simulate(echo_patterns, {}, listed);
    ASSERT_EQ(replayed.digest, plain.digest) << seed;
    ASSERT_THAT(replayed.unused, IsEmpty()) << seed;
  }
  for (const Fault fault : {Fault::split, Fault::reset, Fault::delay, Fault::crash}) {
    EXPECT_GT(fired[fault], 0);
  }
}

}  // namespace
}  // namespace derail::staging
