#pragma once

#include <derail/sim/world/network/internal/endpoint.hpp>
#include <derail/sim/world/network/internal/network.hpp>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace derail::detail {

/// This many connections can wait at one port, as on Linux.
inline constexpr std::size_t longest_backlog = 4096;

/// A port that takes connections and holds them for its owner. No call blocks. Several may share an
/// address, and then share its connections.
class Acceptor {
 public:
  Acceptor(Transport& transport, Process& node, SocketAddress address);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  /// Resets the connections that still wait.
  ~Acceptor();

  /// Is called, as Endpoint::on_change is, for each new connection.
  std::function<void()> on_change;
  /// While this many wait, further peers go unanswered and ask again later.
  std::size_t backlog = longest_backlog;

  [[nodiscard]] Process& node() const { return node_; }
  [[nodiscard]] std::size_t waiting() const { return queue_.size(); }
  /// Gives the connection that has waited longest, of which there must be one.
  std::shared_ptr<Endpoint> take();

 private:
  friend Transport;

  Transport& transport_;
  Process& node_;
  SocketAddress address_;
  bool is_listening_ = true;  ///< A crash ends that, even if something keeps the acceptor.
  std::deque<std::shared_ptr<Endpoint>> queue_;
};

/// The connections of one run. They use the links, cuts and clogs of its Network.
class Transport {
 public:
  Transport(RunState& run, const Roster& nodes, const Rules& rules, Network& network,
            Outages& outages)
      : run_(run), nodes_(nodes), rules_(rules), network_(network), outages_(outages) {}
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  /// Endpoints and acceptors that outlast this can still be closed and destroyed.
  ~Transport();

  /// Gives the node that `from` reaches at that address, or null if it lies outside the world.
  [[nodiscard]] Process* node_at(Process& from, Ip ip) const;
  [[nodiscard]] bool listens(const Process& node, std::uint16_t port);
  /// Goes round the ephemeral ports. A restart goes on where the node left off.
  std::uint16_t next_port(const Process& node);

  /// Starts to connect to an address inside the world. Within one node that is usually over when
  /// this returns.
  std::shared_ptr<Endpoint> connect(Process& from, SocketAddress local, SocketAddress remote);

  /// Closes the connections of a node whose code has ended, or after a power cut forgets them.
  void after_crash(Process& node, bool by_fault);
  void after_recovery(const Process& node);
  /// Has every segment that waits try again, once a link or a machine has gone down or come back.
  void review();

 private:
  friend Acceptor;
  friend Endpoint;

  /// What the kernel of one node knows.
  struct Machine {
    boost::intrusive::list<Endpoint, boost::intrusive::constant_time_size<false>> endpoints;
    std::multimap<SocketAddress, Acceptor*> acceptors;
    std::map<std::uint16_t, Duration> jitters;  ///< Those that are decided, by the receiving node.
    std::uint32_t ports_given = 0;
    bool uses_connections = false;  ///< Since it last started.
    bool is_off = false;

    void stop_listening();
  };

  Machine& machine(const Process& node);
  [[nodiscard]] bool decide_power_cut(Process& node);

  /// Gives how long a segment takes that this end sends now.
  Duration latency(const Endpoint& sender);
  /// Gives how long after its head the rest of a split write arrives.
  [[nodiscard]] Duration split_gap() const;
  /// Gives what keeps this end's segments from arriving now.
  Loss obstacle(const Endpoint& sender);
  void strike_receiver(const Endpoint& sender, std::uint32_t write);

  Acceptor* acceptor_for(const Endpoint& unopened);
  bool backlog_is_full(const Endpoint& unopened);
  /// Hands it to an acceptor, or gives false if none listens at its address.
  bool offer(Endpoint& unopened);

  RunState& run_;
  const Roster& nodes_;
  const Rules& rules_;
  Network& network_;
  Outages& outages_;
  std::vector<Machine> machines_;  // It is empty until some node listens or connects.
  std::map<std::uint16_t, Label> port_names_;
  std::uint64_t connections_ = 0;
  std::vector<std::shared_ptr<Endpoint>> left_by_crash_;
};

}  // namespace derail::detail
