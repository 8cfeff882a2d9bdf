#pragma once

#include <derail/laws/workloads/history.hpp>
#include <derail/laws/workloads/linearizability.hpp>
#include <derail/model/coverage/store.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// The five workloads: their requests, replies and laws. docs/workloads.md is their manual.
namespace derail::workloads {

/// A simulated run writes positive values below 2^53, each once. A recording may hold any.
using Value = std::int64_t;

/// The reply to a request that gives nothing.
using Done = std::monostate;

/// Names a place in a log. It is any JSON but null, and is only ever compared for equality.
class Cursor {
 public:
  explicit Cursor(std::int64_t number);
  explicit Cursor(std::string_view text);
  /// `json` must be in the one form that equal values share: compact, with sorted keys.
  static Cursor of_json(std::string json);

  /// These give back what the cursor was made from, and throw if that was of the other type.
  [[nodiscard]] std::int64_t number() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] const std::string& json() const { return json_; }

  bool operator==(const Cursor&) const = default;

 private:
  Cursor() = default;

  std::string json_;
};

/// One sequence of values, which readers page through with cursors.
struct Log {
  struct Entry {
    Cursor cursor;  ///< A read after it begins with the next entry.
    Value value = 0;
  };
  using Page = std::vector<Entry>;

  struct Append {
    static constexpr std::string_view op = "append";
    using Reply = Done;
    Value value = 0;
  };
  /// It gives the next entries, up to `limit` of them. It may give fewer than there are, or none.
  struct Read {
    static constexpr std::string_view op = "read";
    using Reply = Page;
    std::optional<Cursor> after;  ///< It is empty for the start of the log.
    std::size_t limit = 0;
  };

  using Request = std::variant<Append, Read>;
  using Reply = std::variant<Done, Page>;

  static constexpr std::string_view name = "log";
  static constexpr std::string_view only_appended_law =
      "log: nothing is repeated, refused or invented";
  static constexpr std::string_view order_law = "log: all readers see one order";
  static constexpr std::string_view cursor_law = "log: a cursor always resumes at the same place";
  static constexpr std::string_view loss_law = "log: nothing is lost";
  static constexpr std::string_view finish_law = "log: final reads finish once healed";
  static constexpr std::array laws{only_appended_law, order_law, cursor_law, loss_law, finish_law};
};

/// Keys that each hold a value or none.
struct Kv {
  struct Put {
    static constexpr std::string_view op = "put";
    using Reply = Done;
    std::string key;
    Value value = 0;
  };
  struct Get {
    static constexpr std::string_view op = "get";
    using Reply = std::optional<Value>;
    std::string key;
  };
  struct Delete {
    static constexpr std::string_view op = "delete";
    using Reply = Done;
    std::string key;
  };
  /// If the key holds `from`, it sets it to `to` and gives true. Otherwise it gives false.
  struct Cas {
    static constexpr std::string_view op = "cas";
    using Reply = bool;
    std::string key;
    std::optional<Value> from;  ///< It is empty for a key that is absent.
    Value to = 0;
  };

  using Request = std::variant<Put, Get, Delete, Cas>;
  using Reply = std::variant<Done, std::optional<Value>, bool>;

  static constexpr std::string_view name = "kv";
  static constexpr std::string_view order_law = "kv: every key is linearizable";
  static constexpr std::string_view finish_law = "kv: final reads finish once healed";
  static constexpr std::array laws{order_law, finish_law};
};

/// Values that are each taken at least once, in any order.
struct Queue {
  struct Push {
    static constexpr std::string_view op = "push";
    using Reply = Done;
    Value value = 0;
  };
  /// It gives nothing if no value is ready.
  struct Take {
    static constexpr std::string_view op = "take";
    using Reply = std::optional<Value>;
  };

  using Request = std::variant<Push, Take>;
  using Reply = std::variant<Done, std::optional<Value>>;

  static constexpr std::string_view name = "queue";
  static constexpr std::string_view only_pushed_law = "queue: nothing is refused or invented";
  static constexpr std::string_view loss_law = "queue: everything acknowledged is taken";
  static constexpr std::string_view finish_law = "queue: final reads finish once healed";
  static constexpr std::array laws{only_pushed_law, loss_law, finish_law};
};

/// Causal broadcast, in which each client is one of the nodes that deliver.
struct Broadcast {
  struct Produce {
    static constexpr std::string_view op = "produce";
    using Reply = Done;
    Value value = 0;
  };
  /// It gives every value that this node has delivered, its own too, in order and across restarts.
  struct Delivered {
    static constexpr std::string_view op = "delivered";
    using Reply = std::vector<Value>;
  };

  using Request = std::variant<Produce, Delivered>;
  using Reply = std::variant<Done, std::vector<Value>>;

  static constexpr std::string_view name = "broadcast";
  static constexpr std::string_view once_law =
      "broadcast: only what is produced is delivered, once";
  static constexpr std::string_view kept_law = "broadcast: what a node has delivered stays so";
  static constexpr std::string_view order_law = "broadcast: delivery is in causal order";
  static constexpr std::string_view loss_law = "broadcast: everything is delivered everywhere";
  static constexpr std::string_view finish_law = "broadcast: final reads finish once healed";
  static constexpr std::array laws{once_law, kept_law, order_law, loss_law, finish_law};
};

/// A coverage store, as in docs/coverage.md, with valid spans only.
struct Coverage {
  struct Record {
    static constexpr std::string_view op = "record";
    using Reply = Done;
    coverage::Key key;
    coverage::Range span;
  };
  struct Covered {
    static constexpr std::string_view op = "covered";
    using Reply = coverage::Ranges;
    coverage::Key key;
  };
  struct Gaps {
    static constexpr std::string_view op = "gaps";
    using Reply = coverage::Ranges;
    coverage::Key key;
    coverage::Offset up_to = 0;
  };

  using Request = std::variant<Record, Covered, Gaps>;
  using Reply = std::variant<Done, coverage::Ranges>;

  static constexpr std::string_view name = "coverage";
  static constexpr std::string_view loss_law = "coverage: what was acknowledged is covered";
  static constexpr std::string_view only_recorded_law = "coverage: nothing unrecorded is covered";
  static constexpr std::string_view ranges_law = "coverage: covered ranges are merged and in order";
  static constexpr std::string_view gaps_law = "coverage: gaps are exact";
  static constexpr std::string_view finish_law = "coverage: final reads finish once healed";
  static constexpr std::array laws{loss_law, only_recorded_law, ranges_law, gaps_law, finish_law};
};

template <class Workload>
using HistoryOf = History<typename Workload::Request, typename Workload::Reply>;

/// These judge a whole history, in O(n log n) for n values in its requests and replies. Broadcast
/// also takes time for each pair of nodes, and kv may have to search, within its budget.
///
/// Each reply must be of its request's type. A read must be after a cursor that an earlier reply
/// gave, or they throw std::invalid_argument.
Assessment assess(const HistoryOf<Log>& history);
Assessment assess(const HistoryOf<Kv>& history, SearchBudget budget = {});
Assessment assess(const HistoryOf<Queue>& history);
Assessment assess(const HistoryOf<Broadcast>& history);
Assessment assess(const HistoryOf<Coverage>& history);

}  // namespace derail::workloads
