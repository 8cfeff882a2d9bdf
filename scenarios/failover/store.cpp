#include <derail/scenarios/failover/store.hpp>

#include <fmt/format.h>

#include <array>

namespace derail::scenarios::routing {

std::string Write::describe() const {
  if (kind == Kind::claim) return lease.describe();
  if (kind == Kind::admit) {
    return fmt::format("{} at tick {}, by {}", batch->id.describe(), position.tick,
                       lease.describe());
  }
  return fmt::format("{} for p{}, by {}", to_string(position), observer, lease.describe());
}

std::string to_string(Answer answer) {
  constexpr std::array names{"done", "already done", "fenced", "too large"};
  return names.at(static_cast<std::size_t>(answer));
}

void Contents::enact(const Write& write) {
  if (write.kind == Write::Kind::claim) {
    lease = write.lease;
    return;
  }
  applied.at(write.observer) = write.position;
  if (write.kind != Write::Kind::admit) return;
  last = Offer{write.position.tick, write.batch};
  admitted.at(write.batch->id.source) = write.batch->id.number;
}

std::string Contents::describe() const {
  std::string text = lease.describe() + (last ? ", last batch " + last->describe() : "");
  for (std::size_t observer = 0; observer < applied.size(); ++observer) {
    if (applied[observer])
      text += fmt::format(", p{} at {}", observer, to_string(*applied[observer]));
  }
  return text;
}

Answer fence_and_position(const Contents& contents, const Write& write) {
  if (write.kind == Write::Kind::claim) {
    return write.lease.term == next(contents.lease.term) ? Answer::done : Answer::fenced;
  }
  if (write.lease.term != contents.lease.term) return Answer::fenced;
  return contents.applied[write.observer] >= write.position ? Answer::already_done : Answer::done;
}

}  // namespace derail::scenarios::routing
