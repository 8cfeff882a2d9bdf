#pragma once

#include <derail/sim/search/score/internal/hunt.hpp>
#include <derail/sim/shrink/investigation.hpp>
#include <derail/sim/sim.hpp>

#include <string>
#include <vector>

// Small faulty systems to search, and ways to get at their failures.
namespace derail::test {

/// `retry`, `cursor`, `patience`, `election`, `fragile` and `fickle`, with planted bugs.
const Catalog& catalog();

/// Changes to `retry` that have nothing to do with its bug.
struct Edits {
  bool draw = false, message = false, node = false;
};
Setup edited_retry(Edits edits);

Target target(const std::string& scenario, const std::string& bug = "",
              const std::vector<std::string>& sets = {});

/// Searches in a child process, as a campaign does. Throws if nothing fails.
Sighting first_failure(const Target& target, std::uint64_t from = 0);

/// The first failure from that seed on, shrunk.
Finding first_finding(const Target& target, std::uint64_t from = 0);

RunResult replay(const Target& target, const Case& found);

/// A folder that is removed afterwards.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Gives the new file's path.
  std::string write(const std::string& name, const std::string& text) const;

  std::string path;
};

/// The message of the InputError that `action` throws; empty if it throws none.
std::string refusal(const std::function<void()>& action);

}  // namespace derail::test
