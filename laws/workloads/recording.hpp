#pragma once

#include <derail/laws/workloads/linearizability.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Judging a recording of a workload, from a real cluster or from `replay --history`.
namespace derail::workloads {

inline constexpr std::string_view workload_names = "log, kv, queue, broadcast or coverage";

/// Takes any letter case.
bool is_workload(std::string_view name);

struct RecordedOperation {
  std::uint64_t line = 0;  ///< Lines count from 1, blank ones included.
  std::optional<std::uint64_t> reply_line;
  std::int64_t client = 0;
  std::string text;
};

struct RecordedFailure {
  std::string law;
  Violation violation;
  std::vector<RecordedOperation> operations;  ///< These few contradict each other.
};

/// The recording holds if it has no failure and `proved_nothing` is empty.
struct RecordingResult {
  std::optional<RecordedFailure> failure;
  std::string proved_nothing;  ///< It says why.
  std::size_t operations = 0;
  std::size_t in_doubt = 0;
  std::size_t clients = 0;
  /// This many acknowledged values were never seen, and no final read says that they are lost.
  std::size_t unconfirmed = 0;
};

/// Reads requests and replies, one to a line, and judges them by the laws of the workload of that
/// name. Throws InputError for an unknown workload, and with `file_name` and the line for a line
/// that is neither a request of the workload nor a reply to one. An empty budget is 500 million
/// steps, and 1,000 more for each operation.
RecordingResult judge_recording(std::string_view workload, std::istream& recording,
                                std::string_view file_name, SearchBudget budget = {});

}  // namespace derail::workloads
