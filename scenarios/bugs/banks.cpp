// Faulty books and gates for the bank.

#include <derail/scenarios/bank/bank.hpp>

namespace derail::scenarios::banking {
namespace {

struct UnfencedBook : Book {
  bool credit(std::uint64_t /*own_term*/, Deposit deposit) { return Book::credit(term, deposit); }
};

DERAIL_BUG(bank, credit_not_fenced, world, "the book takes a credit from a host of any term") {
  bank<gate::Fifo, UnfencedBook>(world);
}

struct QuietBook : Book {
  bool credit(std::uint64_t own_term, Deposit deposit) {
    Book::credit(own_term, deposit);
    return true;
  }
  bool renew(std::uint64_t own_term) {
    Book::renew(own_term);
    return true;
  }
};

DERAIL_BUG(bank, deposed_host_not_told, world,
           "the book ignores the writes of a deposed host, but reports them as done") {
  bank<gate::Fifo, QuietBook>(world);
}

struct NoRoomAhead : gate::Fifo {
  static bool stale(const Progress& progress, gate::StationId sender, Dep number) {
    return number <= progress[sender] || number > 3;
  }
};

DERAIL_BUG(bank, window_never_moves, world,
           "the gate's window of 3 events is counted from the first, not from its progress") {
  bank<NoRoomAhead>(world);
}

}  // namespace
}  // namespace derail::scenarios::banking
