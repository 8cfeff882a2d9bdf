#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/nodes/node.hpp>
#include <derail/sim/world/values/generated_value.hpp>

#include <limits>

namespace derail {

void Node::decide(Label name, detail::GeneratedValue& value) {
  detail::Process& process = detail::Process::of(*this);
  detail::RunState& run = process.sim.run;
  if (!process.scheduler.alive()) return value.settle(0);
  run.evidence.chose = true;
  constexpr detail::Kind kind = detail::Kind::generated_value;
  const detail::Site site = site_of(kind, process.label, name);
  // The answer stays out of the digest, since dice and a list name one value in different ways.
  const detail::Answer answer =
      run.decider.source().decide({.kind = kind,
                                   .site = site,
                                   .index = process.draws.take(site.key),
                                   .range = {.most = std::numeric_limits<std::int64_t>::max()},
                                   .generated = &value});
  value.settle(answer.value);
  note([&] { return fmt::format("draws {}: {}", name.text(), value.shown()); });
}

}  // namespace derail
