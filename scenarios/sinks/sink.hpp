#pragma once

#include <derail/scenarios/sinks/protocol.hpp>
#include <derail/sim/world/world.hpp>

#include <functional>
#include <memory>
#include <optional>

// The two ends of the copy. One object of each serves all nodes, so it holds only handles.
namespace derail::scenarios::sinking {

/// Where each partition ends.
using Ends = std::vector<Offset>;

/// Partitions that only grow, numbered from 0. Nothing changes below an end that has been given.
/// A call that gives nothing has failed.
class Source {
 public:
  virtual ~Source() = default;

  /// Blocks.
  [[nodiscard]] virtual std::optional<Ends> ends() const = 0;
  /// Blocks.
  [[nodiscard]] virtual std::optional<Offset> end(std::size_t partition) const = 0;
  /// The records at those offsets. Blocks.
  [[nodiscard]] virtual std::optional<std::string> fetch(Span span) const = 0;
  /// For laws: with no time taken and no faults.
  [[nodiscard]] virtual Offset peek_end(std::size_t partition) const = 0;
};

/// Some consecutive records of one partition.
struct Object {
  Range range;
  std::string records;
  /// Its place in the source.
  std::size_t partition = 0;

  [[nodiscard]] std::string describe() const { return to_string(range); }
};

enum class PutResult {
  durable,
  failed,     ///< It may have taken effect, or may do so later.
  too_large,  ///< It had no effect, and would be refused again.
};

/// Holds objects by name.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Replaces any object of that name. Blocks.
  [[nodiscard]] virtual PutResult put(Node& self, const std::string& name, Object object) const = 0;
  /// For laws: what a power cut now would leave under that name. Once the sink's disk is damaged,
  /// it is what `read_back` would find there.
  [[nodiscard]] virtual std::optional<Object> peek_durable(const std::string& name) const = 0;

  // A sink that has these two is damaged in some runs.

  [[nodiscard]] virtual std::optional<Disk> disk() const { return std::nullopt; }
  /// Gives every object that is intact, or nothing if a call failed. Blocks.
  [[nodiscard]] virtual std::optional<std::vector<Object>> read_back() const {
    return std::nullopt;
  }
};

/// Gives a file these bytes, and says whether they are durable. `scratch` is a path of its own.
using FileWriter = std::function<bool(Disk, const std::string& path, const std::string& scratch,
                                      std::string_view bytes)>;

/// Writes and syncs the scratch file, renames it, and syncs the directory.
bool replace_file(Disk disk, const std::string& path, const std::string& scratch,
                  std::string_view bytes);

/// "orders.0.3-7". The end is part of it, so that no object replaces a longer one.
std::string name_by_range(Span span);

/// What a sink is made from.
struct SinkSetup {
  std::string name;
  bool on_disk = false;
  /// The sink may refuse an object whose records have more bytes than this, and no other.
  std::size_t largest_object = 0;
  FileWriter write_file;
};

/// Gives an object store in memory, or a disk that has a file with a checksum for each object.
std::shared_ptr<Sink> usual_sink(World& world, const SinkSetup& setup);

}  // namespace derail::scenarios::sinking
