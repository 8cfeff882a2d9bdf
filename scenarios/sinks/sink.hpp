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

/// Partitions that only grow, numbered from 0. A call that gives nothing has failed.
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

  [[nodiscard]] std::string describe() const { return to_string(range); }
};

/// Holds objects by name.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Replaces any object of that name. True once it is durable. Blocks.
  [[nodiscard]] virtual bool put(Node& self, const std::string& name, Object object) const = 0;
  /// For laws: what a power cut now would leave under that name.
  [[nodiscard]] virtual std::optional<Object> peek_durable(const std::string& name) const = 0;
};

/// Gives a file these bytes, and says whether they are durable. `scratch` is a path of its own.
using FileWriter = std::function<bool(Disk, const std::string& path, const std::string& scratch,
                                      std::string_view bytes)>;

/// Writes and syncs the scratch file, renames it, and syncs the directory.
bool replace_file(Disk disk, const std::string& path, const std::string& scratch,
                  std::string_view bytes);

/// "orders.0.3-7". The end is part of it, so that no object replaces a longer one.
std::string name_by_range(Span span);

}  // namespace derail::scenarios::sinking
