#include <derail/laws/commands/internal/check_workload.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/workloads/recording.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/counts.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace derail::laws {
namespace {

using workloads::RecordedFailure;
using workloads::RecordedOperation;
using workloads::RecordingResult;

/// A contradiction is certain once the last of its replies has come.
std::uint64_t last_line_of(const RecordedFailure& failure) {
  std::uint64_t last = 0;
  for (const RecordedOperation& operation : failure.operations) {
    last = std::max(last, operation.reply_line.value_or(operation.line));
  }
  return last;
}

std::string recorded_failure_json(const RecordedFailure& failure, const std::string& file) {
  std::vector<std::string> operations;
  operations.reserve(failure.operations.size());
  for (const auto& [line, reply_line, client, text] : failure.operations) {
    operations.push_back(fmt::format(R"({{"line":{},"reply_line":{},"client":{},"text":{}}})", line,
                                     reply_line ? std::to_string(*reply_line) : "null", client,
                                     wire::quote(text)));
  }
  const auto& [cause, expected, actual] = failure.violation;
  return fmt::format(
      R"({{"law":{},"cause":{},"expected":{},"actual":{},"history":{},"line":{},"operations":[{}]}})",
      wire::quote(failure.law), wire::quote(cause), wire::quote(expected), wire::quote(actual),
      wire::quote(file), last_line_of(failure), joined(operations, ","));
}

std::string recording_json(const RecordingResult& result, const std::string& file) {
  return fmt::format(
      R"({{"failures":[{}],"operations":{},"in_doubt":{},"clients":{},"unconfirmed":{}{}}})"
      "\n",
      result.failure ? recorded_failure_json(*result.failure, file) : "", result.operations,
      result.in_doubt, result.clients, result.unconfirmed,
      result.proved_nothing.empty() ? ""
                                    : R"(,"inconclusive":)" + wire::quote(result.proved_nothing));
}

std::string recorded_failure_text(const RecordedFailure& failure, const std::string& file) {
  const auto& [cause, expected, actual] = failure.violation;
  std::string text = fmt::format("{}:{}: breaks \"{}\": {}\n  expected  {}\n  actual    {}\n\n",
                                 file, last_line_of(failure), failure.law, cause, expected, actual);
  const std::size_t width =
      std::string_view("lines  to ").size() + 2 * std::to_string(last_line_of(failure)).size();
  for (const auto& [line, reply_line, client, words] : failure.operations) {
    const std::string lines = reply_line ? fmt::format("lines {} to {}", line, *reply_line)
                                         : fmt::format("line {}", line);
    text += fmt::format("  {:{}}  client {}  {}\n", lines, width, client, words);
  }
  return text + '\n';
}

std::string recording_text(const RecordingResult& result, const std::string& file) {
  std::string text = result.failure ? recorded_failure_text(*result.failure, file) : "";
  text += fmt::format("{}: {} of {}, {} in doubt: ", file, counted(result.operations, "operation"),
                      counted(result.clients, "client"), with_commas(result.in_doubt));
  if (result.failure) return text + "a law is broken\n";
  if (!result.proved_nothing.empty())
    return text + "proved nothing: " + result.proved_nothing + '\n';
  text += "the laws hold\n";
  if (result.unconfirmed == 0) return text;
  return text + fmt::format("It ends with no final read for {}, which may yet be lost.\n",
                            counted(result.unconfirmed, "acknowledged value"));
}

}  // namespace

cli::ExitStatus check_workload(const CheckArguments& arguments, std::istream& recording) {
  const std::string& file = *arguments.history;
  const RecordingResult result =
      workloads::judge_recording(*arguments.component, recording, file, {arguments.budget});
  std::cout << (arguments.json ? recording_json(result, file) : recording_text(result, file));
  if (result.failure) return cli::ExitStatus::law_broke;
  return result.proved_nothing.empty() ? cli::ExitStatus::held : cli::ExitStatus::proved_nothing;
}

}  // namespace derail::laws
