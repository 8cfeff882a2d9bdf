#pragma once

#include <derail/sim/campaign/internal/request.hpp>

#include <optional>
#include <string>

namespace derail::cli {

/// Tells standard error how a campaign is going: on a terminal in one line that is redrawn, and
/// elsewhere in a line now and then.
class Progress {
 public:
  explicit Progress(const campaign::Request& request);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void start(std::uint64_t first_seed);
  void notice(const std::string& line);
  void update(const campaign::ShardRecord& shard);

 private:
  struct Reading {
    campaign::Seconds elapsed{};
    std::uint64_t runs = 0;
  };

  [[nodiscard]] std::string describe(const campaign::ShardRecord& shard) const;
  void erase();

  const campaign::Request& request_;
  bool terminal_;
  bool drawn_ = false;
  std::optional<Reading> first_;  // A resumed campaign's speed is that since it resumed.
  campaign::Seconds next_{};
};

}  // namespace derail::cli
