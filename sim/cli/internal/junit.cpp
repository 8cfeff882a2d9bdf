#include <derail/sim/cli/internal/announcement.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/internal/colour.hpp>
#include <derail/sim/report/story.hpp>

#include <boost/property_tree/detail/xml_parser_utils.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace derail::cli {
namespace {

using namespace campaign;

// XML cannot hold control characters or invalid UTF-8 even as entities, so those are spelled out.
std::string escaped(std::string_view text) {
  return boost::property_tree::xml_parser::encode_char_entities(inert(text));
}

std::string escaped_lines(std::string_view text) {
  std::string lines;
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find('\n'), text.size());
    lines += escaped(text.substr(0, end)) + "\n";
  }
  return lines;
}

struct Test {
  std::string name;
  std::string_view problem;  ///< "failure", "error" or "skipped"; empty if it passed.
  std::string message, details;
};

Test test_of(const Cause& cause) {
  const std::string counts = fmt::format("{} runs, such as seed {}", cause.count, cause.seed);
  Test test{
      .name = fmt::format("{} ({})", cause.law, cause.label),
      .problem = "failure",
      .message = fmt::format("expected {}, got {}", cause.expected, cause.actual),
      .details = fmt::format("{}\n{}\n{}", colour::stripped(cause.story), counts, cause.replay)};
  if (cause.fails_without_bug) test.message += "; it fails without the planted bug too";
  if (cause.known_until) {
    test.problem = "skipped";
    test.message = fmt::format("known until {}: {}", *cause.known_until, counts);
  }
  return test;
}

std::vector<Test> tests_of(const ScenarioResults& scenario, bool fail_unreached) {
  std::vector<Test> tests;
  const Judgement& judgement = scenario.judgement;
  if (judgement.kind == Judgement::Kind::proved_nothing) {
    tests.push_back({"the laws hold", "error", "proved nothing: " + judgement.reason});
  } else if (judgement.kind != Judgement::Kind::failed) {
    tests.push_back({"the laws hold"});
  }
  for (const Cause& cause : scenario.causes) tests.push_back(test_of(cause));
  for (const ProbeCount& probe : scenario.probes) {
    Test& test = tests.emplace_back(Test{"probe: " + probe.name, "", "no run reached it"});
    if (probe.runs == 0) test.problem = fail_unreached ? "failure" : "skipped";
  }
  return tests;
}

// All tests of a suite come from the same runs, so they share its time evenly.
std::string suite(const std::string& name, const std::vector<Test>& tests, Seconds time) {
  const auto count = [&](std::string_view kind) {
    return std::ranges::count(tests, kind, &Test::problem);
  };
  std::string xml = fmt::format(
      R"(  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}">)"
      "\n",
      escaped(name), tests.size(), count("failure"), count("error"), count("skipped"),
      time.count());
  for (const Test& test : tests) {
    xml += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")", escaped(name),
                       escaped(test.name), (time / tests.size()).count());
    xml += test.problem.empty()
               ? "/>\n"
               : fmt::format(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n",
                             test.problem, escaped(test.message), escaped_lines(test.details));
  }
  return xml + "  </testsuite>\n";
}

}  // namespace

std::string junit_xml(const Results& results) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"derail\">\n";
  for (const ScenarioResults& scenario : results.scenarios) {
    xml += suite(scenario.name, tests_of(scenario, results.fail_unreached), scenario.totals.cpu);
  }
  if (!results.finished) {
    xml += suite("campaign", {{"it is complete", "error", results.shortfall()}}, {});
  }
  return xml + "</testsuites>\n";
}

}  // namespace derail::cli
