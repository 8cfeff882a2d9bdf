#include <derail/laws/machines/internal/broker_texts.hpp>

#include <nlohmann/json.hpp>
#include <rapidcheck/gen/Arbitrary.h>
#include <rapidcheck/gen/Container.h>
#include <rapidcheck/gen/Create.h>
#include <rapidcheck/gen/Numeric.h>
#include <rapidcheck/gen/Select.h>
#include <rapidcheck/gen/Transform.h>

namespace derail::laws::machines {
namespace {

using namespace std::string_literals;
using wire::Json;

// Mostly White_Space; otherwise what some language's `trim` takes for it.
std::string space(Chooser& draw) {
  if (draw.percent(25)) {
    return draw.pick<std::string>(
        {"\u200b", "\u200b", "\ufeff", "\ufeff", "\u180e", "\u2060", "\x1c", "\x1f", "\0"s});
  }
  if (draw.percent(35)) return draw.pick({" ", " ", " ", "\t", "\n", "\v", "\f", "\r"});
  return draw.pick({"\u0085", "\u00a0", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002",
                    "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009",
                    "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"});
}

std::string dotted(Chooser& draw, std::initializer_list<const char*> identifiers) {
  std::string text = draw.among(identifiers);
  if (draw.percent(35)) text += "."s + draw.among(identifiers);
  return text;
}

// A SemVer version, or one with a single flaw.
std::string odd_version(Chooser& draw) {
  std::array<std::string, 3> core = {"1", "0", "0"};
  std::string& number = core.at(draw.below(3));
  std::string before;
  std::string after;
  switch (draw.below(6)) {
    case 0:
      number = draw.pick({"0", "10", "4294967296", "18446744073709551615", "18446744073709551616",
                          "18446744073709551616"});
      break;
    case 1:
      number = draw.pick({"00", "01", "01", "", "-1", "+1", "x", "1a", " 1", "\u0661", "1_0"});
      break;
    case 2:
      if (draw.percent(30)) return draw.pick({"", " ", "1", "1.0", "1.0.0.0", "1.0.0.", "1,0,0"});
      before = draw.pick({"", "", "v", " "});
      if (before.empty())
        after = draw.pick({" ", " ", "\n", "\n", "\n", "a", "+a+b", "+a-b", "-a+b-c"});
      break;
    default:
      if (draw.percent(65)) {
        after = "-" + dotted(draw, {"0", "1", "rc", "Z", "-", "0a", "01a", "0-",
                                    "99999999999999999999999", "01", "00", "", "a_b", "\u00e9"});
      }
      if (after.empty() || draw.percent(25))
        after += "+" + dotted(draw, {"a", "001", "001", "0", "Z-9", "", "a_b", "\u00e9"});
  }
  return before + core[0] + "." + core[1] + "." + core[2] + after;
}

const char* odd_data(Chooser& draw) {
  return draw.pick({"null", "0", "1", "-1", "1.5", "false", "true", R"("")", R"("null")", "[]",
                    "{}", "18446744073709551615", "-9223372036854775808", "9007199254740993",
                    "[1,null,[true]]", R"({"b":{"a":null},"a":"\u00e9\"\\\n\u0000\ud83d\ude00"})"});
}

// Any JSON value that is nested no deeper than `depth`. Its numbers take their full width.
rc::Gen<Json> any_json(int depth) {
  const auto text = rc::gen::container<std::string>(
      rc::gen::resize(rc::kNominalSize, rc::gen::inRange('\0', '\x7f')));
  const auto number = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::int64_t>());
  auto scalar = rc::gen::oneOf(rc::gen::cast<Json>(text), rc::gen::cast<Json>(number));
  if (depth == 0) return scalar;
  const auto list = rc::gen::container<Json::array_t>(any_json(depth - 1));
  return rc::gen::oneOf(scalar, rc::gen::cast<Json>(list));
}

}  // namespace

std::string nearly_blank(Chooser& draw) {
  const std::string first = space(draw);
  const std::string second = space(draw);
  return draw.pick<std::string>({"", "", first, first, first, first, first + second,
                                 first + "x" + second, "0", "\u00e9\U0001f600"});
}

std::string odd_cursor(Chooser& draw, std::uint64_t cursor) {
  const std::string digits = std::to_string(cursor);
  const std::string pad = space(draw);
  switch (draw.below(5)) {
    case 0: return draw.pick({pad + digits, digits + pad, pad + "+" + digits + pad});
    case 1: return draw.pick({"+", "+", "0", "00", "+0", "000000000000000000000"}) + digits;
    case 2:
      return draw.pick<std::string>({"++", "-", "-", "+-", "+ ", "0x", "0_", "0 ", "0+"}) + digits;
    case 3:
      return draw.pick<std::string>({"", pad, "+", "-0", "x", "\uff11", "\u0661", "\u00b2",
                                     digits + ".0", digits + "e0", digits + "x"});
    default:
      return draw.pick({"18446744073709551615", "18446744073709551616", "18446744073709551616",
                        "+018446744073709551615", "18446744073709551617", "9223372036854775808",
                        "36893488147419103233", "99999999999999999999", "100000000000000000000"});
  }
}

std::string odd_type(Chooser& draw) {
  return draw.pick({"", "created", "ed", ".ed", "a.ed", "a.ED", "A.created", "a.created ",
                    " a.created", "a.created.", "a.edit", "a.send", "a.create", "a.e.d",
                    "a.b.c.moved", "ed.x", "\u00e9.used"});
}

void add_flaws(Chooser& draw, Json& request) {
  const int rate = draw.pick({0, 12, 12, 40});
  if (draw.percent(rate)) request["id"] = nearly_blank(draw);
  for (const char* name : required_texts) {
    if (draw.percent(rate)) request[name] = nearly_blank(draw);
  }
  for (const char* name : nullable_texts) {
    if (draw.percent(rate)) request[name] = draw.percent(25) ? Json() : Json(nearly_blank(draw));
  }
  if (draw.percent(rate == 0 ? 100 : 60)) request["version"] = odd_version(draw);
}

void add_cargo(Chooser& draw, Json& request) {
  static const rc::Gen<Json> any_data = any_json(2);
  if (draw.percent(60)) {
    request["data"] = draw.percent(75) ? Json::parse(odd_data(draw)) : draw.from(any_data, 5);
  }
  if (draw.percent(30)) request["actor_id"] = draw.pick<Json>({"act", "", nullptr});
  if (draw.percent(30)) request["lifecycle_status"] = draw.pick({"draft", "deprecated", "active"});
  if (draw.percent(30)) request["version"] = "2.1.0";
  if (draw.percent(40)) request[draw.among(required_texts)] = "other";
  if (draw.percent(40)) request[draw.among(nullable_texts)] = "other";
}

}  // namespace derail::laws::machines
