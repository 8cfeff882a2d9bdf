#pragma once

#include <derail/sim/campaign/share.hpp>

#include <cstdint>
#include <vector>

namespace derail::campaign {

/// The positions from `begin` up to, but not including, `end`.
struct Span {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

/// A set of positions, whose size in memory follows its gaps.
class SpanSet {
 public:
  void add(Span span);
  /// Removes and returns up to `most` consecutive positions, the lowest. It must not be empty.
  Span take(std::uint64_t most);

  /// The positions of `whole` that are not in this set.
  [[nodiscard]] SpanSet missing_from(Span whole) const;
  [[nodiscard]] bool includes(const SpanSet& other) const;
  [[nodiscard]] bool empty() const { return spans_.empty(); }
  /// In order, and never adjacent.
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
};

/// Whether some seed is in both sets, each being positions in its own share.
bool overlap(Share first_share, const SpanSet& first, Share second_share, const SpanSet& second);

}  // namespace derail::campaign
