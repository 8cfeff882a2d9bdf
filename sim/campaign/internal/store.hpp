#pragma once

#include <derail/sim/campaign/internal/database.hpp>
#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/campaign/internal/record.hpp>

#include <optional>
#include <span>

namespace derail::campaign {

/// The campaigns of one folder, in its results.sqlite. A file of an older format is migrated in
/// memory, and stays as it is until something is saved.
class Store {
 public:
  enum class Access {
    read,   ///< The folder must hold results. A campaign may be running in it.
    write,  ///< Makes the folder, and locks it.
  };

  /// Throws InputError for a folder that is in use, or that holds anything but results that this
  /// version can read.
  Store(const std::string& folder, Access access);

  /// The one saved longest ago comes first.
  std::vector<CampaignRecord> load_all();

  /// A number that no campaign has.
  std::int64_t next_number();
  /// Judges a campaign, and replaces that of the same number and those of `obsolete` in one step.
  void save(CampaignRecord& campaign, std::span<const std::int64_t> obsolete = {});

 private:
  void check_format(const std::string& folder, Access access);
  void keep_judgement(CampaignRecord& campaign);
  CampaignRecord load(std::int64_t number);
  TargetRecord load_target(Row row, Share share);
  void save_target(std::int64_t shard, Share share, const TargetRecord& target);

  std::optional<FolderLock> lock_;
  Database database_;
};

}  // namespace derail::campaign
