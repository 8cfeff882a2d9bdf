#pragma once

#include <derail/sim/report/internal/focus.hpp>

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
    change,  ///< A call that changed a store or a disk.
    note,
    operation,
    mishap,    ///< A message that a cut or an outage stopped, or that is overdue.
    recovery,  ///< A restart, a resume, a mend or the heal.
    fault,
    landmark,
  };

  Place place = nowhere;  ///< The step at which it is told.
  Place send = nowhere;   ///< A message's first step, if that is another.
  Weight weight = Weight::message;
  std::string actor;  ///< "server", "client → server", or empty for the whole world.
  std::string text;   ///< "Put{3}"
  std::string fate;   ///< "is lost: the link is cut"
  std::string aside;  ///< "sent at 12ms", and the words of its decisions.
  std::string cited;
  std::uint32_t distance = 0;
  Focus::Claim claim = Focus::Claim::none;
  bool has_decision = false;
  bool concerns_suspect = false;  ///< It is a suspect's own step, or a message to one.
};

/// The moments of a slice and its focus, in order, without the violation and most first starts.
std::vector<Moment> moments_of(const TraceLog& trace, const Slice& slice, const Focus& focus);

/// Tells whether the step is a line of a program's output.
bool is_printed(const Step& step);

}  // namespace derail::detail
