#pragma once

#include <derail/sim/engine/time.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace derail {

class Node;

/// The standard input and output of a program, in one life of its node.
class Console {
 public:
  /// Adds `line` and a line break to the program's standard input, and returns at once.
  virtual void write_line(std::string_view line) = 0;
  /// Blocks until the program has written a line to its standard output, and gives it without its
  /// line break. It gives nothing if `timeout` passes first. Only a task of the node may call it.
  virtual std::optional<std::string> read_line(Duration timeout) = 0;

 protected:
  ~Console() = default;
};

/// Talks to a program. It runs as a task of the program's node, from each start until the node
/// crashes or the program exits, which unwind it. `Node::restart` starts the program afresh.
using Driver = std::function<void(Node&, Console&)>;

}  // namespace derail
