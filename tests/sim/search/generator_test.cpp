// Shrinking of drawn values, and the examples of docs/values.md.

#include "sim/search/worlds.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

namespace derail::test {
namespace {

void sorter(World& world) {
  const Law law = world.always("the items are sorted");
  world.add_node("app", [=](Node& self) {
    const auto items = self.draw("items", rc::gen::arbitrary<std::vector<int>>());
    law.check_equal("out of order", true, std::ranges::is_sorted(items));
  });
}

void long_named_pair(World& world) {
  const Law law = world.always("a large number has a short name");
  world.add_node("app", [=](Node& self) {
    const auto [number, name] =
        self.draw("pair", rc::gen::arbitrary<std::pair<int, std::string>>());
    law.check_equal("too long", false, number >= 100 && name.size() >= 2);
  });
}

void narrow_ids(World& world) {
  const std::uint64_t first_id = world.aged("first_id", 1, 1ULL << 62, "the id of the first event");
  const int old_rows = world.aged_size("old_rows", 10'000, "the rows that are there at the start");
  const int batch = world.knob("batch", 500, 1, "the most rows in one batch");
  const Law law = world.always("an id survives its batch");
  world.add_node("app", [=](Node&) {
    const std::uint64_t id = first_id + old_rows + 20;
    if (batch < 20) law.check_equal("id cut", id, std::uint64_t{static_cast<std::uint32_t>(id)});
  });
}

std::vector<std::string> shrunk_lines(const derail::Setup& setup, std::uint64_t from = 0) {
  const Catalog one{{{.name = "values", .setup = setup}}};
  const Target values = target_of(
      one, parse_case("case_version = 1\nscenario = 'values'\nlaw = 'x'\ndecisions = []"));
  const Finding finding = first_finding(values, from);
  const Case found = parse_case(to_toml(finding.smallest));
  EXPECT_TRUE(replay(values, found).failure);
  std::vector<std::string> lines;
  lines.reserve(found.decisions.size());
  for (const Decision& decision : found.decisions) lines.push_back(to_string(decision));
  return lines;
}

TEST(DrawnValues, AnUnsortedVectorShrinksToTwoElements) {
  for (const std::uint64_t from : {0, 100, 200}) {
    EXPECT_THAT(shrunk_lines(sorter, from),
                testing::ElementsAre(
                    testing::AnyOf("draw/app/items #0: [1, 0]", "draw/app/items #0: [0, -1]")));
  }
}

TEST(DrawnValues, AValueThatCannotBeReadKeepsItsRecipe) {
  EXPECT_THAT(
      shrunk_lines(long_named_pair),
      testing::ElementsAre(testing::StartsWith("draw/app/pair #0: (100, \"aa\") from seed ")));
}

TEST(DrawnValues, ACaseNamesOnlyTheAgesAndKnobsThatItNeeds) {
  EXPECT_THAT(shrunk_lines(narrow_ids),
              testing::ElementsAre("world/first_id: 4294967276", "world/batch: 1"));
}

}  // namespace
}  // namespace derail::test
