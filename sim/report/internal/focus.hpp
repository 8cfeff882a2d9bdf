#pragma once

#include <derail/sim/report/internal/accesses.hpp>
#include <derail/sim/report/internal/slice.hpp>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace derail::detail {

/// A case with more decisions than this has not been shrunk, and its story cannot hold them all.
inline constexpr std::size_t most_decisions_told = 60;

std::size_t count_decisions(const TraceLog& trace);

/// What a story must show, or should, whatever else it has room for.
struct Focus {
  /// In rising order. A step has the highest that applies to it.
  enum class Claim : std::uint8_t {
    none,
    favoured,  ///< It is just before or after a decision, or leads to a cited operation.
    sample,    ///< It must be shown, but the line of its exact repeats will do.
    own_line,  ///< It has a decision, ends a decided fault, is cited, or leads to a cited step.
    chain,     ///< It is one of the last few steps, each of which set off the next.
  };

  std::vector<Claim> claims;     ///< There is one for each step.
  std::vector<Access> accesses;  ///< There is one for each step.
  std::map<Place, std::string> cited;
  /// The nodes that broke the law, or that its verdict names or cites.
  std::set<std::string_view> suspects;
  bool has_crowd = false;  ///< There are so many nodes that most must be bystanders.
};

Focus focus_of(const TraceLog& trace, const Slice& slice, const Failure& failure);

}  // namespace derail::detail
