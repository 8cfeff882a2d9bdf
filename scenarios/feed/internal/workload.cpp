#include <derail/scenarios/feed/internal/workload.hpp>

#include <boost/container/flat_map.hpp>

#include <array>
#include <optional>
#include <string>

namespace derail::scenarios {
namespace {

/// What the writers of a run share.
struct Writers {
  struct Unanswered {
    feeding::Write write;
    StepRef since;
  };
  using Waiting = boost::container::flat_map<Address, Unanswered>;

  const FeedSystem* system;
  Address host;
  FeedWorkload workload;
  Kept<Waiting> waiting;
  Law true_answers;
  Probe rejected;
};

feeding::Write draw_write(Node& self, int id, const Writers& writers) {
  // A row that no feed takes is in every sweep for good, so there must not be many.
  constexpr std::uint32_t rows_that_grow = 8;
  constexpr std::array<std::uint32_t, 3> sizes{3 * largest_feed_value, largest_feed_value + 1,
                                               largest_feed_value};
  const auto row = static_cast<std::uint32_t>(self.choose("row", writers.workload.rows));
  const bool final = self.choose("final", 3) == 1;
  const std::uint32_t shift = self.rarely("change the key") ? 1 : 0;
  const auto key = static_cast<std::uint32_t>((row + shift) % writers.workload.keys);
  feeding::Write write{.id = id, .row = row + 1, .key = key + 1, .final = final};

  const TooLarge limited = writers.system->settings.too_large;
  if ((limited == TooLarge::writes || limited == TooLarge::applies) && row < rows_that_grow &&
      self.rarely("write a large value")) {
    write.size = sizes[self.choose("size", sizes.size())];
  }
  return write;
}

Verdict check_answer(const Node& self, const Writers& writers, const feeding::Write& write,
                     bool acknowledged, bool stored) {
  const auto name = [&] { return fmt::format("{}'s write {}", self.name(), write.describe()); };
  if (acknowledged) {
    if (stored) return {};
    return broken("write acknowledged but not stored", name() + " is in the hot store",
                  "the hot store has never taken it");
  }
  if (writers.system->settings.too_large == TooLarge::writes && write.size > largest_feed_value) {
    return {};
  }
  return broken("write rejected without cause", name() + " is stored, since it is not too large",
                "it is rejected");
}

void write_rows(Node& self, const Writers* writers) {
  const FeedSystem& system = *writers->system;
  writers->waiting->erase(self.address());
  for (const int id : self.operations("write", writers->workload.write_gap)) {
    const feeding::Write write = draw_write(self, id, *writers);
    const std::string value = write.content(self.name()).value;
    const StepRef began = this_step();
    (*writers->waiting)[self.address()] = {write, began};
    system.truth->unanswered[value] = false;

    const bool acknowledged = system.parts.send_write(self, writers->host, write);

    const bool stored = system.truth->unanswered.extract(value).mapped();
    writers->waiting->erase(self.address());
    if (Verdict answer = check_answer(self, *writers, write, acknowledged, stored);
        !answer.holds()) {
      writers->true_answers.check(std::move(answer).citing(began, "the write begins"));
    }
    writers->rejected.reach_if(!acknowledged);
  }
}

}  // namespace

void add_writers(World& world, const FeedSystem& system, Address host,
                 const FeedWorkload& workload) {
  const Writers& writers = *world.keep<Writers>(Writers{
      .system = &system,
      .host = host,
      .workload = workload,
      .waiting = world.keep<Writers::Waiting>(),
      .true_answers = world.always("a write is acknowledged if stored, or rejected if too large"),
      .rejected = world.sometimes("the host rejects a large write")});
  for (std::size_t number = 1; number <= workload.writers; ++number) {
    world.add_node(fmt::format("w{}", number), write_rows, &writers);
  }

  world.role("a waiting writer", [&writers]() -> std::optional<Address> {
    if (writers.waiting->empty()) return std::nullopt;
    return writers.waiting->begin()->first;
  });
  world.eventually("every write is acknowledged", [&world, &writers]() -> Verdict {
    if (writers.waiting->empty()) return {};
    const auto& [writer, unanswered] = *writers.waiting->begin();
    return broken("write never acknowledged",
                  fmt::format("{} gets an answer to write {}", world.name_of(writer),
                              unanswered.write.describe()),
                  "it still waits")
        .citing(unanswered.since, "the write begins");
  });
}

}  // namespace derail::scenarios
