#pragma once

/// These are the causes in the verdicts of the cursor, router, projector and coverage checkers.
/// Failures are grouped by these words, so they do not change.
namespace derail::laws::cause {

inline constexpr const char* lost = "event lost";
inline constexpr const char* repeated = "effect repeated";
inline constexpr const char* out_of_order = "event out of order";
inline constexpr const char* refused_appeared = "refused event appeared";
inline constexpr const char* invented = "event invented";

inline constexpr const char* cursor_back = "cursor went back";
inline constexpr const char* cursor_ahead = "cursor ahead of durable data";
inline constexpr const char* pruned_early = "pruned before consumed";

inline constexpr const char* needless_redelivery = "needless redelivery";
inline constexpr const char* false_expiry = "false expiry";
inline constexpr const char* never_redelivered = "event never redelivered";
inline constexpr const char* before_start = "event from before the start";

inline constexpr const char* computes_merged = "computes merged";
inline constexpr const char* tail_lost = "batch tail lost";
inline constexpr const char* two_writers = "two writers";

inline constexpr const char* write_lost = "acknowledged write lost";
inline constexpr const char* number_reused = "change number reused";
inline constexpr const char* row_lost = "row lost";
inline constexpr const char* row_stuck = "row never applied";
inline constexpr const char* feed_stale = "feed holds a stale value";
inline constexpr const char* cursor_stalled = "cursor stalled";
inline constexpr const char* mark_stuck = "mark never cleared";
inline constexpr const char* never_pruned = "row never pruned";

inline constexpr const char* false_coverage = "false coverage";
inline constexpr const char* coverage_lost = "coverage lost";
inline constexpr const char* ranges_malformed = "ranges malformed";
inline constexpr const char* gaps_inexact = "gaps not exact";
inline constexpr const char* gap_open = "gap never closed";

}  // namespace derail::laws::cause
