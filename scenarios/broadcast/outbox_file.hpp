#pragma once

#include <derail/scenarios/broadcast/posting.hpp>
#include <derail/sim/world/disk/disk.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace derail::scenarios {

/// A station's outbox on its own disk, as records of one size that each end in a checksum. The
/// station's store says how many there must be, which tells a damaged file from a torn append.
/// Derive from it to change one step.
class OutboxFile {
 public:
  static constexpr std::string_view path = "outbox";

  OutboxFile(Disk disk, gate::StationId station, std::size_t stations)
      : disk_(disk), station_(station), stations_(stations) {}
  virtual ~OutboxFile() = default;

  /// Makes the file, before the run.
  void create(Postings postings) const;

  /// Gives the first `count` events, or nothing after an error that may pass. It stops the node if
  /// the file does not hold them.
  [[nodiscard]] virtual std::optional<std::vector<Posting>> load(std::size_t count);
  /// Writes and syncs the record at that place. After a failure, call it again.
  [[nodiscard]] virtual bool write(std::size_t place, const Posting& posting);

 protected:
  /// Gives at most `count` events, up to the first record that is missing or is not sound.
  [[nodiscard]] DiskResult<std::vector<Posting>> read(std::size_t count);

  const Disk disk_;

 private:
  [[nodiscard]] std::size_t record_size() const;
  [[nodiscard]] std::string encode(const Posting& posting) const;
  [[nodiscard]] std::optional<Posting> decode(std::string_view record) const;

  gate::StationId station_;
  std::size_t stations_;
  std::optional<File> file_;
};

}  // namespace derail::scenarios
