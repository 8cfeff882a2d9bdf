#include <derail/laws/router/checkers.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::laws {
namespace {

std::string name_of(Compute compute) {
  return fmt::format("compute {}", static_cast<std::uint64_t>(compute.id));
}

}  // namespace

Verdict WholeComputes::accepted(router::Position at, Compute compute) {
  auto found = ticks_.lower_bound(at.tick);
  if (found == ticks_.end()) {
    if (Verdict whole = check_last_tick(at.tick); !whole.holds()) return whole;
    found = ticks_.emplace_hint(found, at.tick, Tick{compute, 0, this_step()});
  } else if (found->first != at.tick) {
    return broken(cause::out_of_order, fmt::format("no new tick before {}", ticks_.rbegin()->first),
                  fmt::format("{} was accepted", to_string(at)))
        .citing(ticks_.rbegin()->second.began_at, "the later tick begins");
  }

  Tick& tick = found->second;
  if (tick.compute.id != compute.id) {
    return broken(cause::computes_merged,
                  fmt::format("tick {} holds only {}", at.tick, name_of(tick.compute)),
                  fmt::format("{} came from {}", to_string(at), name_of(compute)))
        .citing(tick.began_at, "the tick's own compute begins");
  }
  if (at.sequence > tick.accepted) {
    return broken(
               cause::lost,
               fmt::format("{} is accepted", to_string(router::Position{at.tick, tick.accepted})),
               fmt::format("{} was accepted first", to_string(at)))
        .citing(tick.began_at, "the tick begins");
  }
  tick.accepted = std::max(tick.accepted, at.sequence + 1);
  return {};
}

Verdict WholeComputes::check_complete() const { return check_last_tick(std::nullopt); }

Verdict WholeComputes::check_last_tick(std::optional<std::uint64_t> next_tick) const {
  if (ticks_.empty()) return {};
  const auto& [number, tick] = *ticks_.rbegin();
  if (tick.accepted >= tick.compute.events) return {};
  return broken(cause::tail_lost,
                fmt::format("tick {} holds all {} events of {}", number, tick.compute.events,
                            name_of(tick.compute)),
                fmt::format("it got {}{}", tick.accepted,
                            next_tick ? fmt::format(" before tick {} began", *next_tick) : ""))
      .citing(tick.began_at, "the unfinished tick begins");
}

Verdict SingleWriter::wrote(std::string_view writer, std::uint64_t term) {
  if (term_ < term) {
    term_ = term;
    writer_ = writer;
    began_at_ = this_step();
  }
  if (term == term_ && writer == writer_) return {};
  return broken(cause::two_writers, fmt::format("only {} writes, in term {}", writer_, *term_),
                fmt::format("{} wrote in term {}", writer, term))
      .citing(began_at_, fmt::format("{} first writes in term {}", writer_, *term_));
}

}  // namespace derail::laws
