#include <derail/scenarios/feed/internal/laws.hpp>

#include <string_view>

namespace derail::scenarios {
namespace {

constexpr std::string_view hole_met_name = "a projector meets a hole";
constexpr std::string_view hole_filled_name = "a write commits below a later one";
constexpr std::string_view hole_given_up_name = "a projector gives up on a hole";
constexpr std::string_view commit_refused_name = "the hot store turns down a commit";
constexpr std::string_view page_too_large_name = "the hot store refuses a large page";
constexpr std::string_view row_too_large_name = "a feed refuses a large row";
constexpr std::string_view damage_found_name = "the projectors' host finds damage";

}  // namespace

FeedLaws::FeedLaws(World& world, const FeedReach& reach)
    : accounted(world.always("every row is applied, pending or dead-lettered")),
      needed_kept(world.always("nothing needed is pruned")),
      exact_prunes(world.always("a prune takes just the final, unmarked rows up to its watermark")),
      writes_kept(world.always("the hot store keeps and numbers its writes")),
      newest_held(world.always("a feed holds the newest value that it took")),
      cursors(world.always("a projector's cursor is durable, and only advances")),
      retry_budget(world.always("a row is dead-lettered just when its attempts are spent")),
      fair_sweeps(world.always("sweeps take the dead letters in turn")),
      refusals(world.always("a store or a projector refuses only with cause")),
      redelivery(world.always("only a dead letter comes again from behind a confirmed cursor")),
      hole_ages(world.always("a hole is given up only when it is old")),
      unchanged_write(world.sometimes("a write changes nothing")),
      committed_write(world.sometimes("a hot store on disk commits a write")),
      unconfirmed_write(world.sometimes("a hot store on disk holds a write it never confirmed")),
      dead_lettered(world.sometimes("a row is dead-lettered")),
      dead_lettered_twice(world.sometimes("a row has both projectors' marks")),
      mark_failed(world.sometimes("a dead-letter mark fails")),
      dead_letter_rewritten(world.sometimes("a pass meets a row that it dead-lettered before")),
      sweep_resumed(world.sometimes("a sweep goes on where the last one stopped")),
      sweep_resolved(world.sometimes("a sweep resolves a dead letter")),
      clear_refused(world.sometimes("the hot store turns down a clear")),
      older_row(world.sometimes("a feed takes a row older than its item")),
      cursor_failed(world.sometimes("a feed's cursor write fails")),
      pruned(world.sometimes("a prune deletes rows")),
      dead_letter_spared(world.sometimes("a prune spares a final row for its mark")),
      restarted_with_dead_letters(world.sometimes("the projectors restart with dead letters")),
      hole_met(world.sometimes(hole_met_name)),
      hole_filled(world.sometimes(hole_filled_name)),
      hole_given_up(world.sometimes(hole_given_up_name)),
      commit_refused(world.sometimes(commit_refused_name)),
      page_too_large(world.sometimes(page_too_large_name)),
      row_too_large(world.sometimes(row_too_large_name)),
      damage_found(world.sometimes(damage_found_name)) {
  if (!reach.overlapping_writes) {
    world.never({hole_met_name, hole_filled_name, hole_given_up_name, commit_refused_name});
  }
  if (!reach.large_pages) world.never({page_too_large_name});
  if (!reach.large_values) world.never({row_too_large_name});
  if (!reach.damage) world.never({damage_found_name});
}

const Law& FeedLaws::law_of(const Violation& violation) const {
  namespace cause = laws::cause;
  const std::string& found = violation.cause;
  if (found == cause::pruned_early) return needed_kept;
  if (found == cause::prune_left_row || found == cause::prune_went_too_far ||
      found == cause::prune_miscounted) {
    return exact_prunes;
  }
  if (found == cause::write_lost || found == cause::number_reused || found == cause::out_of_order) {
    return writes_kept;
  }
  if (found == cause::feed_stale || found == cause::invented) return newest_held;
  if (found == cause::cursor_back || found == cause::cursor_ahead) return cursors;
  return accounted;
}

}  // namespace derail::scenarios
