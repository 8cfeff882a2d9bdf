#pragma once

#include <derail/laws/gate/happens_before.hpp>
#include <derail/model/gate/version_vector.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace derail::scenarios {

/// Which events a station has taken in.
class Intake {
 public:
  static constexpr std::size_t usual_most_gaps = 128;

  /// Each save copies the intake, so it remembers what lies past `most_gaps` gaps and no more. An
  /// event that it does not remember is just sent again.
  explicit Intake(gate::VersionVector through = {}, std::size_t most_gaps = usual_most_gaps)
      : through_(std::move(through)), most_gaps_(most_gaps) {}

  /// It has all of the sender's events up to this one.
  [[nodiscard]] std::uint64_t through(gate::StationId sender) const { return through_[sender]; }
  [[nodiscard]] const gate::VersionVector& through() const { return through_; }
  [[nodiscard]] bool has(laws::EventId event) const;
  /// Gives text such as "1#1 to 1#3 and 1#5", or nothing if it has no event.
  [[nodiscard]] std::string describe() const;

  void add(laws::EventId event);

 private:
  /// Consecutive events of one sender, with a gap before them.
  struct Stretch {
    std::uint64_t first;
    laws::EventId last;
  };

  gate::VersionVector through_;
  std::size_t most_gaps_;
  std::vector<Stretch> beyond_;  // In order.
};

}  // namespace derail::scenarios
