#pragma once

#include <derail/sim/campaign/internal/known_causes.hpp>
#include <derail/sim/cli/command.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// How `run` and `merge` end.
namespace derail::cli {

/// The options that both have.
struct AnnouncementArguments {
  std::optional<std::string> known, junit;
  bool fail_unreached = false;
  bool json = false;

  void add_to(std::vector<Option>& options);
  /// Before any work: checks the files named, and reads the known causes. Throws InputError.
  [[nodiscard]] std::optional<campaign::KnownCauses> prepare() const;
};

/// A campaign's results, and what else its summary tells.
struct Announcement {
  campaign::Results results;
  campaign::KnownCauses known;
  std::optional<std::uint64_t> first_seed;  ///< None for a merge.
  bool fail_fast = false;
};

ExitStatus exit_status(const campaign::Judgement& judgement);

/// Throws InputError if `--out` cannot name a folder.
void check_out_folder(const std::optional<std::string>& folder);

/// For a terminal: the failures, a table of the scenarios, and the verdict.
std::string summary(const Announcement& announcement, bool coloured);

/// A suite for each scenario, with a test for each cause.
std::string junit_xml(const campaign::Results& results);

/// Prints the summary or the JSON, and writes the JUnit file.
ExitStatus announce(const Announcement& announcement, const AnnouncementArguments& arguments);

}  // namespace derail::cli
