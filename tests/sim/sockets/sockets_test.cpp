// What programs' sockets do between nodes, and under faults. tests/programs/calls compares what
// they do within one node with Linux.

#include "../world/staging.hpp"

#include <gmock/gmock.h>

namespace derail::staging {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsEmpty;

// `tell` prints the second of the run, and what a call gives or the name of its error. A program
// ends in a sleep, since one that exits is started again.
constexpr std::string_view prelude = R"(
from _socket import *
from errno import errorcode
from select import *
from time import monotonic, sleep
start = monotonic()
def tell(call, *arguments):
    try:
        outcome = call(*arguments)
    except OSError as error:
        outcome = errorcode.get(error.errno, type(error).__name__)
    print(f"{monotonic() - start:.0f}s", outcome)
def connected():
    sleep(0.1)
    peer = socket()
    peer.connect(("b", 80))
    return peer
def accepted():
    global listener
    listener = socket()
    listener.bind(("", 80))
    listener.listen()
    return socket(fileno=listener._accept()[0])
)";

using Code = std::variant<std::string, std::function<void(Node&)>>;

constexpr Address node_a(0), node_b(1);

// Each of a and b is a program in Python, or a C++ node.
Build nodes(const Code& a, const Code& b) {
  return [=](World& world) {
    world.fault_phase(3min, 3min);
    for (const auto& [name, code] : {std::pair("a", a), std::pair("b", b)}) {
      if (const auto* const text = std::get_if<std::string>(&code)) {
        const std::string script = fmt::format("{}{}\nsleep(1e6)", prelude, *text);
        world.add_program(name, {.command = {"/usr/bin/python3", "-S", "-c", script}});
      } else {
        world.add_node(name, std::get<1>(code));
      }
    }
  };
}

Lines said_by(const std::string& node, const Staged& run) {
  EXPECT_EQ(broken_law(run), "");
  EXPECT_THAT(run.unused, IsEmpty());
  Lines said;
  for (const std::string& note : run.notes) {
    const std::string line = note.substr(note.find(' ') + 1);
    if (line.starts_with(node + " ")) said.push_back(line.substr(node.size() + 1));
  }
  return said;
}

Lines a_says(const Code& a, const Code& b, const std::string& script = "",
             const Lines& entries = {}) {
  return said_by("a", stage(nodes(a, b), entries, {{"script", script}}));
}

void echo(Node& self) {
  const Connection peer = self.listen(80)->accept().value();
  for (auto bytes = peer.read(); bytes && !bytes->empty(); bytes = peer.read()) {
    if (!peer.write(*bytes)) return;
  }
}

const std::string python_echo = R"(
peer = accepted()
while data := peer.recv(99):
    peer.send(data)
)";

const std::string ask_after_two_seconds = R"(
peer = connected()
sleep(2)
peer.send(b"hello")
tell(peer.recv, 99)
)";

const Lines b_loses_power{"net/b/crash#0 = power cut"};

TEST(Sockets, LetProgramsAndNodesTalkAndShowThatInTheTrace) {
  const Staged run = stage(nodes(ask_after_two_seconds + "tell(peer.getpeername)", echo));
  EXPECT_THAT(said_by("a", run), ElementsAre("2s b'hello'", "2s ('10.0.0.2', 80)"));
  EXPECT_THAT(run.trace, Contains(EndsWith("a sends \"hello\" (connection 1) to b")));

  const auto ask = [](Node& self) {
    self.sleep(1s);
    const Connection peer = self.connect(node_b, 80).value();
    if (!peer.write("hello")) return;
    self.note("{}", peer.read().value());
  };
  EXPECT_THAT(a_says(ask, python_echo), ElementsAre("hello"));
}

TEST(Sockets, MeetTheFaultsOfWrites) {
  const auto under = [](const std::string& entry) {
    return a_says(ask_after_two_seconds, echo, "", {entry});
  };
  EXPECT_THAT(under("net/a>b/port 80/split#0 = 2"), ElementsAre("2s b'he'"));
  EXPECT_THAT(under("net/a>b/port 80/fault#0 = stalls for 5s"), ElementsAre("7s b'hello'"));
  EXPECT_THAT(under("net/b>a/port 80/fault#0 = reset"), ElementsAre("2s ECONNRESET"));
}

TEST(Sockets, HoldDataWhileALinkIsCutUntilTheSenderTimesOut) {
  EXPECT_THAT(a_says(ask_after_two_seconds, echo, "at 1s cut a to b for 9s"),
              ElementsAre("10s b'hello'"));
  EXPECT_THAT(a_says(ask_after_two_seconds + "tell(peer.send, b'x')", echo, "at 1s cut a to b"),
              ElementsAre("32s ETIMEDOUT", "32s EPIPE"));
  EXPECT_THAT(a_says("tell(connected)", echo, "at 1ms cut a to b"), ElementsAre("30s ETIMEDOUT"));
}

TEST(Sockets, TimeOutSoonerIfTheProgramAsks) {
  const std::string impatient = R"(
peer = connected()
peer.setsockopt(IPPROTO_TCP, TCP_USER_TIMEOUT, 3000)
sleep(2)
peer.send(b"hello")
tell(peer.recv, 99)
)";
  EXPECT_THAT(a_says(impatient, echo, "at 1s cut a to b"), ElementsAre("5s ETIMEDOUT"));
}

TEST(Sockets, AreClosedByAKilledProcessAfterWhatItSent) {
  const std::string last_words = "peer = accepted()\npeer.send(b'bye')";
  const std::string listen = R"(
peer = connected()
tell(peer.recv, 99)
tell(peer.recv, 99)
tell(connected)
)";
  EXPECT_THAT(a_says(listen, last_words, "at 1s crash b for 1m",
                     {"net/b>a/port 80/fault#0 = stalls for 3s"}),
              ElementsAre("3s b'bye'", "3s b''", "3s ECONNREFUSED"));
}

TEST(Sockets, AreResetByAKilledProcessThatWouldNotLinger) {
  const std::string abrupt = R"(
peer = accepted()
peer.setsockopt(SOL_SOCKET, SO_LINGER, (1).to_bytes(8, "little"))
)";
  EXPECT_THAT(a_says("tell(connected().recv, 99)", abrupt, "at 1s crash b"),
              ElementsAre("1s ECONNRESET"));
}

TEST(Sockets, HearNothingOfAPowerCutUntilThePeerIsBack) {
  EXPECT_THAT(a_says(ask_after_two_seconds, python_echo, "at 1s crash b for 9s", b_loses_power),
              ElementsAre("10s ECONNRESET"));
  EXPECT_THAT(a_says(ask_after_two_seconds, python_echo, "at 1s crash b for 1m", b_loses_power),
              ElementsAre("32s ETIMEDOUT"));
  EXPECT_THAT(a_says("tell(connected().recv, 99)", echo, "at 1s crash b for 9s", b_loses_power),
              IsEmpty());
}

TEST(Sockets, FindADeadPeerByKeepalive) {
  const std::string keep_alive = R"(
peer = connected()
peer.setsockopt(SOL_SOCKET, SO_KEEPALIVE, 1)
for option, value in (TCP_KEEPIDLE, 5), (TCP_KEEPINTVL, 2), (TCP_KEEPCNT, 3):
    peer.setsockopt(IPPROTO_TCP, option, value)
tell(peer.recv, 99)
)";
  EXPECT_THAT(a_says(keep_alive, echo), IsEmpty());
  EXPECT_THAT(a_says(keep_alive, echo, "at 1s crash b for 1s", b_loses_power),
              ElementsAre("5s ECONNRESET"));
  EXPECT_THAT(a_says(keep_alive, echo, "at 1s crash b for 1m", b_loses_power),
              ElementsAre("11s ETIMEDOUT"));
}

TEST(Sockets, BufferForAPausedPeerAndGiveAnEdgeWhenItReads) {
  const std::string flood = R"(
peer = connected()
peer.setblocking(False)
edges = epoll()
edges.register(peer, EPOLLOUT | EPOLLET)
sleep(2)
for _ in range(3):
    tell(edges.poll)
    tell(peer.send, bytes(100_000))
    tell(peer.send, b"x")
)";
  const std::string edge = "[(3, 4)]";
  EXPECT_THAT(a_says(flood, echo, "at 1s pause b for 1m"),
              ElementsAre("2s " + edge, "2s 65536", "2s EAGAIN", "2s " + edge, "2s 65536",
                          "2s EAGAIN", "61s " + edge, "61s 65536", "61s EAGAIN"));
}

TEST(Sockets, ConnectWithoutBlocking) {
  const std::string eager = R"(
sleep(0.1)
for port in 80, 81:
    peer = socket()
    peer.setblocking(False)
    for _ in range(2):
        tell(peer.connect, ("b", port))
    tell(peer.send, b"early")
    select([], [peer], [])
    tell(peer.connect, ("b", port))
)";
  EXPECT_THAT(a_says(eager, echo),
              ElementsAre("0s EINPROGRESS", "0s EALREADY", "0s EAGAIN", "0s None", "0s EINPROGRESS",
                          "0s EALREADY", "0s EAGAIN", "0s ECONNREFUSED"));
}

TEST(Sockets, ReachNothingButTheWorld) {
  const std::string stray = R"(
sleep(0.1)
tell(socket().connect, ("10.0.0.3", 80))
tell(socket(AF_INET, SOCK_DGRAM).sendto, b"x", ("10.0.0.3", 80))
tell(socket().connect, ("127.0.0.1", 80))
tell(socket().connect, ("b", 80))
tell(socket().bind, ("b", 80))
tell(socket, AF_INET6)
tell(gethostbyname, "nobody.invalid")
tell(if_nameindex)
)";
  const std::string hidden = "own = socket()\nown.bind(('127.0.0.1', 80))\nown.listen()";
  EXPECT_THAT(a_says(stray, hidden),
              ElementsAre("0s ENETUNREACH", "0s ENETUNREACH", "0s ECONNREFUSED", "0s ECONNREFUSED",
                          "0s EADDRNOTAVAIL", "0s EAFNOSUPPORT", "0s gaierror",
                          "0s [(1, 'lo'), (2, 'eth0')]"));
}

TEST(Sockets, CarryDatagramsWithTheFaultsOfMessages) {
  const auto answer = [](Node& self) {
    self.on<Datagram>([&self](const Datagram& asked) {
      self.send(node_a, Datagram{asked.to_port, asked.from_port, asked.bytes + "!"});
    });
  };
  const std::string ask = R"(
own = socket(AF_INET, SOCK_DGRAM)
for word in b"one", b"two", b"three":
    own.sendto(word, ("b", 9))
    sleep(0.1)
while True:
    tell(own.recvfrom, 99)
)";
  const auto from_b = [](const std::string& text) {
    return "0s (b'" + text + "', ('10.0.0.2', 9))";
  };
  EXPECT_THAT(a_says(ask, answer, "",
                     {"net/a>b/Datagram/drop#0 = dropped",
                      "net/b>a/Datagram/duplicate#1 = copy delayed by 2ms"}),
              ElementsAre(from_b("two!"), from_b("three!"), from_b("three!")));
}

TEST(Sockets, RefuseADatagramForAClosedPortAndBroadcastOnlyIfAllowed) {
  const std::string ask = R"(
sleep(0.1)
own = socket(AF_INET, SOCK_DGRAM)
tell(own.sendto, b"all", ("<broadcast>", 9))
own.setsockopt(SOL_SOCKET, SO_BROADCAST, 1)
own.sendto(b"all", ("<broadcast>", 9))
tell(own.recv, 99)
own.connect(("b", 10))
own.send(b"nobody")
tell(own.recv, 99)
)";
  const std::string answer = R"(
own = socket(AF_INET, SOCK_DGRAM)
own.bind(("", 9))
own.sendto(*own.recvfrom(99))
)";
  EXPECT_THAT(a_says(ask, answer), ElementsAre("0s EACCES", "0s b'all'", "0s ECONNREFUSED"));
}

}  // namespace
}  // namespace derail::staging
