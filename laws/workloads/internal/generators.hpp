#pragma once

#include <derail/laws/workloads/answer.hpp>
#include <derail/laws/workloads/workloads.hpp>

#include <array>
#include <bitset>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <unordered_set>
#include <vector>

// What the clients of a simulated run ask. Arguments follow from the client, the op, the
// operation's id, one parameter of the run, and what clients have been told. So they take no
// decisions of their own, and an operation keeps its value and key when a shrinker removes others.
//
// Each generator has:
// - `shares`, the most operations of each op, as percentages of the `requests` setting;
// - `request`, which makes an ordinary request;
// - `final_request`, which gives a client's next final read, if it has one to make now;
// - `sent` and `answered`, which tell it what happens. The second gives false for a final read
//   that got no further, after which the client waits a little.
namespace derail::workloads {

struct Requester {
  std::size_t number = 0;  ///< Clients count from 1.
  std::bitset<4> ops;      ///< It serves these, by their places in the workload's `Request`.
};

struct DueOperation {
  std::size_t op = 0;
  int id = 0;
  int variant = 0;  ///< It is the same for a whole run, and gives each run its own arguments.
};

struct Sending {
  Requester client;
  bool is_final = false;
};

template <class Workload>
class Generator;

template <>
class Generator<Log> {
 public:
  static constexpr std::array shares{100, 100};

  [[nodiscard]] Log::Request request(const Requester& client, DueOperation due) const;
  [[nodiscard]] std::optional<Log::Request> final_request(const Requester& client) const;
  void sent(const Sending& sending, const Log::Request& request);
  bool answered(const Sending& sending, const Log::Request& request,
                const Answer<Log::Reply>& answer);

 private:
  struct Scan {
    std::optional<Cursor> after;
    std::unordered_set<Value> seen;
    std::size_t length = 0;
    bool is_at_end = false;
  };

  std::size_t appends_ = 0;
  std::unordered_set<Value> owed_;
  std::vector<Cursor> cursors_;  // For each value that was read, it has the first cursor given.
  std::unordered_set<Value> read_;
  std::map<std::size_t, Cursor> last_cursors_;
  std::map<std::size_t, Scan> scans_;
};

/// Has each client make some final reads of every key that was written, or else of the first key.
class FinalReadsOfKeys {
 public:
  void written(std::size_t key) { keys_.insert(key); }
  void done(const Requester& client, std::size_t key, std::size_t op);

  /// Gives the first key and op, of those in `reads`, that the client has yet to do.
  [[nodiscard]] std::optional<std::pair<std::size_t, std::size_t>> next(const Requester& client,
                                                                        std::bitset<4> reads) const;

 private:
  std::set<std::size_t> keys_;
  std::set<std::array<std::size_t, 3>> done_;
};

template <>
class Generator<Kv> {
 public:
  static constexpr std::array shares{80, 100, 20, 60};

  explicit Generator(std::size_t keys);

  [[nodiscard]] Kv::Request request(const Requester& client, DueOperation due) const;
  [[nodiscard]] std::optional<Kv::Request> final_request(const Requester& client) const;
  void sent(const Sending& sending, const Kv::Request& request);
  bool answered(const Sending& sending, const Kv::Request& request,
                const Answer<Kv::Reply>& answer);

 private:
  struct Key {
    std::string name;
    std::optional<Value> latest, previous;
  };

  [[nodiscard]] std::size_t key_of(const Kv::Request& request) const;

  std::vector<Key> keys_;
  FinalReadsOfKeys final_reads_;
};

template <>
class Generator<Queue> {
 public:
  static constexpr std::array shares{100, 60};

  [[nodiscard]] static Queue::Request request(const Requester& client, DueOperation due);
  [[nodiscard]] std::optional<Queue::Request> final_request(const Requester& client) const;
  void sent(const Sending& sending, const Queue::Request& request);
  bool answered(const Sending& sending, const Queue::Request& request,
                const Answer<Queue::Reply>& answer);

 private:
  std::size_t pushes_ = 0;
  std::size_t takes_in_doubt_ = 0;
  std::size_t final_repeats_ = 0;
  std::unordered_set<Value> taken_, untaken_;
  std::set<std::size_t> drained_;  // The last request of these clients found the queue's end.
};

template <>
class Generator<Broadcast> {
 public:
  static constexpr std::array shares{100, 30};

  [[nodiscard]] static Broadcast::Request request(const Requester& client, DueOperation due);
  [[nodiscard]] std::optional<Broadcast::Request> final_request(const Requester& client) const;
  static void sent(const Sending& /*sending*/, const Broadcast::Request& /*request*/) {}
  bool answered(const Sending& sending, const Broadcast::Request& request,
                const Answer<Broadcast::Reply>& answer);

 private:
  std::unordered_set<Value> owed_;
  std::map<std::size_t, std::size_t> final_lengths_;
};

template <>
class Generator<Coverage> {
 public:
  static constexpr std::array shares{100, 50, 50};

  explicit Generator(std::size_t keys);

  [[nodiscard]] Coverage::Request request(const Requester& client, DueOperation due) const;
  [[nodiscard]] std::optional<Coverage::Request> final_request(const Requester& client) const;
  void sent(const Sending& sending, const Coverage::Request& request);
  bool answered(const Sending& sending, const Coverage::Request& request,
                const Answer<Coverage::Reply>& answer);

 private:
  [[nodiscard]] std::size_t key_of(const Coverage::Request& request) const;

  std::vector<coverage::Key> keys_;
  coverage::Offset furthest_ = 0;
  FinalReadsOfKeys final_reads_;
};

}  // namespace derail::workloads
