#pragma once

#include <derail/sim/report/internal/slice.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace derail::detail {

/// What a reader takes for one event: a step, or a message from its sending to its end.
struct Moment {
  enum class Weight {
    probe,
    timer,
    message,
    call,
    note,
    operation,
    mishap,    ///< A message that a cut or an outage stopped, or that is overdue.
    recovery,  ///< A restart, a resume, a mend or the heal.
    fault,
  };

  Place place = nowhere;  ///< The step at which it is told.
  Place send = nowhere;   ///< A message's first step, if that is another.
  Weight weight = Weight::message;
  std::string actor;   ///< "server", "client → server", or empty for the whole world.
  std::string text;    ///< "Put{3}"
  std::string fate;    ///< "is lost: the link is cut"
  std::string timing;  ///< "sent at 12ms"
  std::uint32_t distance = 0;
  bool in_chain = false;
};

/// The moments of a slice, in order, without the violation and the nodes' first starts.
std::vector<Moment> moments_of(const TraceLog& trace, const Slice& slice);

/// Tells whether the step is a line of a program's output.
bool is_printed(const Step& step);

}  // namespace derail::detail
