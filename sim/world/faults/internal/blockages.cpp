#include <derail/sim/world/faults/internal/blockages.hpp>

namespace derail::detail {

void Blockages::add(const FaultStep& step, std::vector<Address> left, std::vector<Address> right) {
  ++run_.fired[step.verb == Verb::clog ? Fault::clog : Fault::partition];
  switch_blockage(blockages_.emplace_back(Blockage{step.verb, std::move(left), std::move(right)}),
                  +1);
  if (!step.length || run_.now + *step.length >= run_.heal_at) return;
  scheduler_.at(run_.now + *step.length, [this, place = blockages_.size() - 1] {
    if (blockages_[place].standing) switch_blockage(blockages_[place], -1);
  });
}

void Blockages::switch_blockage(Blockage& blockage, int delta) {
  blockage.standing = delta > 0;
  const bool is_clog = blockage.verb == Verb::clog;
  const auto kind = is_clog ? Network::Block::clog : Network::Block::cut;
  network_.change(kind, blockage.left, blockage.right, delta);
  if (blockage.verb == Verb::cut) network_.change(kind, blockage.right, blockage.left, delta);
  if (!run_.tracer.on()) return;

  const std::string left = nodes_.names_of(blockage.left);
  const std::string right = nodes_.names_of(blockage.right);
  Step step{.kind = blockage.standing ? StepKind::cut : StepKind::mend,
            .subject = is_clog                      ? "clog"
                       : blockage.verb == Verb::cut ? "cut"
                                                    : "one-way cut",
            .cause = blockage.step,
            .fault = blockage.standing,
            .barrier = is_clog                      ? Barrier::clog
                       : blockage.verb == Verb::cut ? Barrier::cut
                                                    : Barrier::one_way_cut};
  const char* const state = !blockage.standing ? "mended" : is_clog ? "clogged" : "cut";
  step.text = blockage.verb == Verb::cut
                  ? fmt::format("links between {} and {} are {}", left, right, state)
                  : fmt::format("links from {} to {} are {}", left, right, state);
  for (const Address node : blockage.left) step.side.emplace_back(nodes_[node].name());
  for (const Address node : blockage.right) step.other_side.emplace_back(nodes_[node].name());
  blockage.step = run_.tracer.add(nullptr, std::move(step));
}

void Blockages::mend_all() {
  for (Blockage& blockage : blockages_) {
    if (blockage.standing) switch_blockage(blockage, -1);
  }
}

}  // namespace derail::detail
