#pragma once

#include <derail/sim/campaign/internal/investigator.hpp>

#include <functional>
#include <map>
#include <tuple>

namespace derail::campaign {

/// Keeps a shard's causes: counts failures, chooses which to shrink, and files their cases.
class CauseTracker {
 public:
  /// Causes of one target past this many are counted under one label for each law.
  static constexpr std::size_t most_causes = 50;
  static constexpr std::string_view other_causes = "(other causes)";

  /// Causes whose files are unfinished or gone are looked into again.
  CauseTracker(const Request& request, CampaignRecord& campaign);

  /// Gives the cause if it is new. It is valid until the next call.
  const Cause* note(std::size_t target, FailureGroup group);

  /// Tells whether the causes of a target are to be left for later.
  using CanWait = std::function<bool(std::size_t target)>;

  /// Counts the causes that have had no inquiry yet.
  [[nodiscard]] std::size_t awaiting_inquiry();
  /// Takes one of those.
  std::optional<Inquiry> open_first_inquiry(const CanWait& can_wait);
  /// Another seed of a cause that has one, which may shrink further.
  std::optional<Inquiry> open_further_inquiry(const CanWait& can_wait);
  /// The shortest failing run of a cause, once all are known, unless its case is of that one.
  std::optional<Inquiry> open_final_inquiry(const CanWait& can_wait);
  /// Keeps the case if it is the smallest or the final one of its cause. Throws std::system_error.
  void file(const Inquiry& inquiry, const TaskReport& report);
  void close(const Inquiry& inquiry);

  /// The command that will replay the case of this report, once it is filed.
  [[nodiscard]] std::string command_for(const Inquiry& inquiry, const TaskReport& report) const;
  /// Whether any cause is not excused as known.
  [[nodiscard]] bool failed() const;
  [[nodiscard]] bool has_broken(std::size_t target, std::string_view law) const;

 private:
  using Key = std::tuple<std::size_t, std::string, std::string>;

  /// What is known of a cause beyond its record.
  struct CauseState {
    std::optional<FailureGroup> untried;
    std::optional<FailureGroup> shortest;  ///< Of equals, it has the lowest seed.
    int tries = 0;
    bool open = false;
    /// In a fresh process its seed failed in this other way, which now gets its counts.
    std::optional<Key> turned_out;
  };

  [[nodiscard]] Key key_of(std::size_t target, const std::string& law,
                           const std::string& label) const;
  [[nodiscard]] Key key_of(const Inquiry& inquiry, const TaskReport& report) const;
  [[nodiscard]] ScenarioResults& results(std::size_t target) const;
  [[nodiscard]] Cause* find(const Key& key) const;
  Cause& find_or_add(const Key& key, const FailureGroup& group);
  void recount(const Key& seen, const Key& found, const FailureGroup& group);
  [[nodiscard]] std::string file_stem(const Key& key) const;
  bool awaits_inquiry(const Key& key, const CauseState& state);
  static Inquiry open(const Key& key, CauseState& state);

  const Request& request_;
  CampaignRecord& campaign_;
  std::map<Key, CauseState> states_;
};

}  // namespace derail::campaign
