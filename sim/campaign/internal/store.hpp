#pragma once

#include <derail/sim/campaign/internal/database.hpp>
#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/campaign/internal/record.hpp>

#include <optional>
#include <span>

namespace derail::campaign {

/// The campaigns of one folder, in its results.sqlite. Each call is one transaction.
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
  /// The campaign of that request and share that was saved last.
  std::optional<CampaignRecord> load_latest(const std::string& request, Share share);

  /// A number that no campaign has.
  std::int64_t next_number();
  /// Replaces the campaign of the same number, and those of `obsolete`.
  void save(const CampaignRecord& campaign, std::span<const std::int64_t> obsolete = {});

 private:
  void check_format(const std::string& folder, Access access);
  CampaignRecord load(std::int64_t number);
  TargetRecord load_target(Row row, Share share);
  void save_target(std::int64_t shard, Share share, const TargetRecord& target);

  std::optional<FolderLock> lock_;
  Database database_;
};

}  // namespace derail::campaign
