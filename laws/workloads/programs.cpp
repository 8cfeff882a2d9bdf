// Programs as clients: one request to standard input, and one line back on standard output.

#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/workloads/client.hpp>
#include <derail/laws/workloads/internal/text.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/workload.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace derail::workloads {
namespace {

std::optional<std::string> next_line(Console& console, Duration timeout) {
  std::optional<std::string> line = console.read_line(timeout);
  while (line && trimmed(*line).empty()) line = console.read_line(timeout);
  return line;
}

auto misprinted(std::string_view line, std::string_view why) {
  return fail(RequestError{RequestError::Kind::malformed,
                           fmt::format("it prints `{}`: {}", printable(line), why)});
}

template <class Workload>
Answer<typename Workload::Reply> ask(Console& console, const typename Workload::Request& request) {
  constexpr std::string_view where_logs_go = "All but replies belongs on standard error";
  if (const std::optional<std::string> unasked = next_line(console, 0ns)) {
    return misprinted(*unasked, fmt::format("nothing had been asked. {}", where_logs_go));
  }
  console.write_line(fmt::format("{{{}}}", CodecOf<Workload>::members_of(request)));
  // The session's own timer ends a wait that is too long.
  const std::optional<std::string> line = next_line(console, longest_duration);
  if (!line) return in_doubt("no reply");
  try {
    auto answer = CodecOf<Workload>::answer_in(laws::wire::parse_line(*line), request);
    if (is_malformed(answer)) return misprinted(*line, answer.error().text);
    return answer;
  } catch (const laws::wire::MalformedRequest& error) {
    return misprinted(*line, fmt::format("{}. {}", error.what(), where_logs_go));
  }
}

template <class Workload>
void register_for_programs() {
  const auto begin = [](World& world) -> AddClient {
    return [&world](Address client, const std::vector<std::string>& without) -> Driver {
      return [serve = detail::join<Workload>(world, client, without)](Node& self,
                                                                      Console& console) {
        serve(self, [&console](const auto& request) { return ask<Workload>(console, request); });
      };
    };
  };
  const auto& ops = ops_of<typename Workload::Request>;
  register_workload({std::string(Workload::name), {ops.begin(), ops.end()}, begin});
}

}  // namespace
}  // namespace derail::workloads

// No code refers to this, so laws/CMakeLists.txt tells the linker to keep it.
extern "C" const bool derail_workloads_are_registered = [] {
  using namespace derail::workloads;
  register_for_programs<Log>();
  register_for_programs<Kv>();
  register_for_programs<Queue>();
  register_for_programs<Broadcast>();
  register_for_programs<Coverage>();
  return true;
}();
