#pragma once

#include <derail/sim/campaign/results.hpp>
#include <derail/sim/report/internal/attachments.hpp>
#include <derail/sim/report/internal/measurements.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace derail {

/// A benchmark whose latest timing is slower than those before it, beyond their noise.
struct Regression {
  std::string benchmark;
  double slower = 0;  ///< 0.1 is 10%.
  double noise = 0;
};

struct Dashboard {
  std::string html;  ///< One file that needs no network.
  std::size_t nights = 0;
  /// The causes of failure in the latest night, against the night before.
  std::size_t fresh = 0, still_there = 0, gone = 0;
  std::optional<campaign::Judgement> judgement;  ///< That of the latest night.
  std::vector<Regression> regressions;
  std::vector<Untimed> untimed;
};

/// `attachments` gives the page its links to cases and failure pages.
Dashboard make_dashboard(std::span<const campaign::Results> campaigns, Measurements measurements,
                         detail::Attachments& attachments);

}  // namespace derail
