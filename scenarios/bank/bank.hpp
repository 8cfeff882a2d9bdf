#pragma once

#include <derail/model/gate/gates.hpp>
#include <derail/model/gate/ideal.hpp>
#include <derail/model/router/projection_router.hpp>
#include <derail/sim/sim.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// A till sends numbered deposits to two hosts. On the active host a gate puts them in order, and a
// router hands each to a projection, which credits it in the book. The standby takes over when the
// book stops changing. Every deposit must be credited exactly once.
namespace derail::scenarios::banking {

struct Deposit {
  std::uint64_t number, cents;
};
struct Confirmed {
  std::uint64_t through;
};

/// The hosts share this database. It refuses the writes of a host whose term is over.
struct Book {
  std::uint64_t term = 0, writes = 0, last_deposit = 0, balance = 0;

  Book look() const { return *this; }
  /// Starts a new term, unless someone has written since the caller looked.
  bool take_over(std::uint64_t writes_seen) {
    if (writes != writes_seen) return false;
    ++term;
    return renew(term);
  }
  bool renew(std::uint64_t own_term) {
    if (own_term == term) ++writes;
    return own_term == term;
  }
  bool credit(std::uint64_t own_term, Deposit deposit) {
    if (!renew(own_term)) return false;
    last_deposit = deposit.number;
    balance += deposit.cents;
    return true;
  }
};

/// The till's own record, which the laws compare with the book.
struct Roll {
  std::vector<std::uint64_t> totals{0};  ///< Entry n is the sum of the first n deposits.
  std::uint64_t confirmed = 0;

  std::uint64_t taken() const { return totals.size() - 1; }
};

inline void till(Node& self, Kept<Roll> roll) {
  const auto send_unconfirmed = [&self, roll] {
    for (std::uint64_t n = roll->confirmed + 1; n <= roll->taken(); ++n) {
      self.send(self.peers(), Deposit{n, roll->totals[n] - roll->totals[n - 1]});
    }
  };
  self.on_operation("deposit", 20, [=, &self](int /*id*/) {
    const std::uint64_t cents = 1 + self.choose("cents", 1'000'000);
    roll->totals.push_back(roll->totals.back() + cents);
    self.note("takes deposit {} of {} cents", roll->taken(), cents);
    send_unconfirmed();
  });
  self.every("resend", 100ms, send_unconfirmed);
  self.on<Confirmed>(
      [=](Confirmed news) { roll->confirmed = std::max(roll->confirmed, news.through); });
}

/// Credits each deposit under one term.
template <class AnyBook>
class Account : public router::Projection {
 public:
  Account(Store<AnyBook> book, std::uint64_t term) : book_(book), term_(term) {}

  std::vector<router::TypeCode> observes() const override { return {router::TypeCode{}}; }
  std::optional<router::Position> last_applied() const override { return std::nullopt; }
  router::Status on_event(const router::Event& event, const router::Context& /*unused*/) override {
    const Deposit deposit{event.position.sequence, std::stoull(to_string(event.payload))};
    if (book_.write("credit", &AnyBook::credit, term_, deposit).value_or(false)) return {};
    return tl::unexpected(router::Storage{"the credit failed, or the term is over"});
  }

 private:
  Store<AnyBook> book_;
  std::uint64_t term_;
};

/// Serves until a write fails. That write may still land, so only a new term can go on safely.
template <class Gate, class AnyBook>
void serve_term(Node& self, Address till, Store<AnyBook> book, const Book& found) {
  constexpr gate::StationId sender{1};
  const std::uint64_t term = found.term + 1;
  self.landmark("takes over for term {}, after deposit {}", term, found.last_deposit);
  gate::VersionVector credited;
  credited.raise(sender, found.last_deposit);
  gate::Ideal<Gate, std::uint64_t> waiting(credited);
  router::ProjectionRouter router;
  router.register_projection(std::make_shared<Account<AnyBook>>(book, term));
  if (!router.promote_to_active()) return;

  do {
    self.send(till, Confirmed{waiting.progress()[sender]});
    self.sleep(20ms);
    while (const auto mail = self.receive<Deposit>(0s)) {
      const auto [number, cents] = mail->message;
      if (Gate::stale(waiting.progress(), sender, number))
        self.note("drops deposit {}, which its gate calls stale", number);
      waiting.insert({{.station = sender}, number, cents});
    }
    while (const auto next = waiting.pop_ready()) {
      const router::Payload cents(std::to_string(next->payload));
      if (!router.dispatch({{.sequence = next->dep}, {}, cents}, {})) return;
    }
  } while (book.write("renew", &AnyBook::renew, term).value_or(false));
}

template <class Gate, class AnyBook>
void host(Node& self, Address till, Store<AnyBook> book, Duration patience, Probe failover) {
  for (;;) {
    const auto found = book.read("look", &Book::look);
    self.sleep(patience);
    if (!found) continue;
    if (!book.write("take over", &Book::take_over, found->writes).value_or(false)) continue;
    failover.reach_if(found->term > 0);
    serve_term<Gate>(self, till, book, *found);
    self.landmark("steps down");
  }
}

/// Builds the world around a gate and a book, which may be your own.
template <class Gate = gate::Fifo, std::derived_from<Book> AnyBook = Book>
void bank(World& world) {
  const Duration patience =
      world.parameter("patience", between(50ms, 200ms).allowing(50ms, 1h).timeout().slow_above(),
                      "how long the book stands still before a standby takes over");
  const Store<AnyBook> book = world.store<AnyBook>("book");
  const Kept<Roll> roll = world.keep<Roll>();
  const Probe failover = world.sometimes("a host takes over from an earlier term");
  const Address sender = world.add_node("till", till, roll);
  for (const char* name : {"host1", "host2"}) {
    world.add_node(name, host<Gate, AnyBook>, sender, book, patience, failover);
  }

  world.always("each deposit is credited once", [=] {
    const Book& now = book.peek();
    const std::uint64_t total = roll->totals.at(now.last_deposit);
    if (now.balance == total) return Verdict();
    return broken("wrong balance",
                  fmt::format("{} cents after deposit {}", total, now.last_deposit),
                  fmt::format("{} cents", now.balance));
  });
  world.always("a confirmed deposit is in the book", [=] {
    if (roll->confirmed <= book.peek().last_deposit) return Verdict();
    return broken("deposit lost", fmt::format("deposit {} in the book", roll->confirmed),
                  "a host confirmed it, but it was never credited");
  });
  world.eventually("every deposit is confirmed", [=] {
    if (roll->confirmed == roll->taken()) return Verdict();
    return broken("deposit stuck", fmt::format("deposit {} is confirmed", roll->confirmed + 1),
                  "the till still sends it");
  });
}

}  // namespace derail::scenarios::banking
