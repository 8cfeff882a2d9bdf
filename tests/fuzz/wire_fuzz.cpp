#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/machines/internal/state_machine.hpp>
#include <derail/laws/wire/history.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/server.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

// Any bytes, as a stream of requests and as a history. `serve` must give one well-formed reply to
// each line that is not blank, and the judge may only refuse them as bad input.
namespace {

using namespace derail::laws;

std::unique_ptr<wire::Subject> own_subject(Component component) {
  return backends(component).front().make();
}

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", what);
  std::abort();
}

void serve_and_check(const std::string& bytes, const Switchboard::Factory& factory) {
  Switchboard subjects(factory);
  std::istringstream input(bytes);
  std::stringstream output;
  wire::serve(subjects, input, output);

  std::istringstream again(bytes);
  wire::LineReader requests(again);
  std::string reply;
  while (requests.next()) {
    require(static_cast<bool>(std::getline(output, reply)), "each request has a reply");
    const wire::Json parsed = wire::Json::parse(reply);
    require(parsed.contains("ok") != parsed.contains("err"), "a reply is `ok` or `err`");
  }
  require(!std::getline(output, reply), "each reply has a request");
}

// Lines go through two parsers, and the first must take only what the second would read alike.
void compare_parsers(const std::string& bytes) {
  std::istringstream input(bytes);
  for (wire::LineReader lines(input); const auto line = lines.next();) {
    try {
      const wire::Json parsed = wire::parse_line(*line);
      require(wire::same(parsed, wire::Json::parse(*line)), "both parsers read a line alike");
    } catch (const wire::MalformedRequest&) {
      continue;
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  compare_parsers(bytes);
  serve_and_check(bytes, own_subject);
  serve_and_check(bytes, reference_subject);
  try {
    Switchboard references(reference_subject);
    std::istringstream history(bytes);
    wire::judge_history(history, "fuzz", references, [](const wire::Difference&) {});
  } catch (const derail::InputError& error) {
    require(std::string_view(error.what()).starts_with("fuzz:"), "an error names its file");
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

// Changing bytes alone would seldom get past `reset`, so some inputs start as a generated case,
// with some arguments swapped for values of other types and sizes.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned int seed) {
  machines::Chooser draw{rc::Random(seed)};
  if (draw.percent(75)) return LLVMFuzzerMutate(data, size, max_size);
  static const wire::Json strays =
      wire::Json::parse(R"([null, true, 0, -1, 1.5, "", "x", [], [[]], [0, 0], {},
      4294967296, 9223372036854775807, -9223372036854775808, 18446744073709551615])");
  machines::StateMachine machine(draw.among(components), {});
  std::uint64_t first_case = 0;
  machines::Transcript generated = machine.generate(seed, first_case);
  std::string text;
  for (std::size_t i = 0; i < generated.requests.size() && text.size() < max_size; ++i) {
    for (wire::Json& argument : generated.requests[i]) {
      if (draw.percent(4)) argument = draw.among(strays);
    }
    text += wire::request_text(generated.requests[i], &generated.replies[i]) + '\n';
  }
  text.resize(std::min(text.size(), max_size));
  std::ranges::copy(text, data);
  return text.size();
}
