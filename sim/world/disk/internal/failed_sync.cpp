// What a sync that fails does with the writes that it was to save. The outcomes are those that
// Rebello et al. saw on Linux ("Can Applications Recover from fsync Failures?", USENIX ATC 2020).

#include <derail/sim/world/disk/internal/drive.hpp>

#include <fmt/format.h>

namespace derail::detail {
namespace {

std::string sync_loss_text(SyncLoss loss, std::string_view path) {
  const char* const effect = loss == SyncLoss::reverts ? "the old bytes are back"
                             : loss == SyncLoss::drops
                                 ? "they stay readable, but no sync will save them"
                                 : "this sync reports success, and the next one the error";
  return fmt::format("loses the unsynced writes to {}: {}", path, effect);
}

}  // namespace

DiskResult<void> Drive::fail_sync(OpenFile& file) {
  Inode& inode = *file.inode;
  const bool owed_an_error = file.take_sync_error();
  write_back_by_age();
  FailedSyncs mode = device.rules.failed_syncs;
  if (mode == FailedSyncs::decided && options.failed_sync_drops_writes) mode = FailedSyncs::drop;
  if (mode == FailedSyncs::keep || !inode.has_unsynced_writes()) {
    return disk_error(std::errc::io_error);
  }

  const SyncLoss simplest = mode == FailedSyncs::drop ? SyncLoss::drops : SyncLoss::keeps;
  const Label path = device.run.label(shown(inode.path));
  Draw draw = next_draw(Kind::failed_sync, site_of(Kind::failed_sync, device.name, path),
                        {static_cast<std::int64_t>(simplest)});
  if (mode == FailedSyncs::drop) draw.closed |= set_of(SyncLoss::keeps);
  if (mode != FailedSyncs::may_be_late || owed_an_error) draw.closed |= set_of(SyncLoss::hides);
  const auto loss = static_cast<SyncLoss>(device.run.decider.named(draw).value);
  if (loss == SyncLoss::keeps) return disk_error(std::errc::io_error);

  if (loss == SyncLoss::reverts) {
    inode.revert_unsynced_writes();
    tree.forget_claims();
  } else {
    inode.drop_unsynced_writes();
  }
  ++inode.sync_errors;
  if (device.run.tracer.on()) {
    trace_harm(*device.scheduler.current(), "failed sync", sync_loss_text(loss, shown(inode.path)));
  }
  if (loss == SyncLoss::hides) return {};
  file.take_sync_error();
  return disk_error(std::errc::io_error);
}

}  // namespace derail::detail
