// Nearly every step of a run happens before its failure. This folds those that repeat, ranks
// what is left, and keeps the best.

#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/decision_lines.hpp>
#include <derail/sim/report/internal/moments.hpp>
#include <derail/sim/report/internal/plot.hpp>
#include <derail/sim/report/internal/wording.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

namespace derail::detail {
namespace {

using Claim = Focus::Claim;
using Weight = Moment::Weight;

constexpr std::size_t fewest_repeats = 3;  // Of one text, before they fold.
constexpr std::size_t fewest_alike = 6;    // Of one kind of text.
// A fold hides the order of its moments, and that of changes, such as syncs, is often the point.
constexpr std::size_t fewest_changes_alike = 10;
constexpr std::ptrdiff_t most_folds_alike = 3;  // More, such as one for each link, become one.
constexpr std::size_t latest_kept_apart = 2;    // Of operations and notes.
constexpr std::size_t most_texts_with_a_clue = 10;
constexpr std::size_t most_landmarks_apart = 12;
constexpr std::size_t fewest_ranked_lines = 7;
constexpr std::size_t most_lines_for_decisions = 8;  // Beyond those that were asked for.
// Any step of a shrunk case may be the mistake, so it has this many lines more for good ones.
constexpr std::size_t spare_lines_of_a_case = 14;
constexpr std::size_t most_disk_losses = 6;
constexpr std::ptrdiff_t most_scarce_faults = 8;  // A shrunk case has few, and needs them all.

// In the order of Moment::Weight.
constexpr std::array points_by_weight{15, 25, 35, 38, 54, 65, 70, 70, 80, 85, 85};
constexpr int points_for_favour = 35;
constexpr int points_for_suspect = 15;
constexpr int points_for_bystander = -30;
constexpr int points_for_scarce_fault = 100;
constexpr int points_for_noted_effect = 30;
constexpr int points_for_clue = 45;
constexpr int points_for_interruption = 35;
constexpr int points_for_missing_a_down_node = -35;  // One such loss is required, and says it all.
constexpr int points_for_folding = -10;
constexpr int points_per_doubled_distance = -4;
constexpr int points_per_doubled_repeats = -9;
constexpr int fewest_points_for_a_spare_line = 30;

int doublings(std::size_t count) { return static_cast<int>(std::bit_width(count)); }

std::vector<std::string_view> plain_words(std::string_view text) {
  std::vector<std::string_view> words = words_of(text);
  std::erase_if(words, [](auto word) { return std::ranges::any_of(word, is_digit); });
  return words;
}

bool can_fold(const Step& step) {
  return is_message(step) || step.kind == StepKind::start || step.kind == StepKind::timer ||
         step.kind == StepKind::call || step.kind == StepKind::note ||
         step.kind == StepKind::operation || step.kind == StepKind::rare ||
         step.kind == StepKind::probe || step.kind == StepKind::clock ||
         (step.kind == StepKind::crash && !step.fault);
}

struct Candidate {
  Moment moment;
  /// Shared by the moments that one line of code makes, on any node.
  std::string family;
  /// It concerns no suspect, and is either a mishap of a message or one of a crowd's steps.
  bool of_bystander = false;
  bool has_clue = false;     ///< It names an id that the violation or the chain names.
  bool interrupted = false;  ///< It is its node's last act before a crash or a pause.
  bool noted = false;        ///< It is a message at which its receiver made a note.
};

using Group = std::vector<const Candidate*>;

bool is_required(const Group& group) {
  return std::ranges::any_of(group, [](const Candidate* member) {
    return member->moment.claim >= Claim::sample || member->moment.weight == Weight::landmark;
  });
}

// A power cut that lost several changes has a line for each. If there are many, it has those that
// the case singles out, the last to each file, and then the latest.
void add_disk_losses(const Step& step, std::vector<PlotLine>& lines) {
  std::set<std::string_view> files;
  std::vector<const DiskLoss*> told, others;
  for (const DiskLoss& loss : step.disk_losses | std::views::reverse) {
    const bool is_last = files.size() < most_disk_losses && files.insert(loss.path).second;
    (loss.is_exception || is_last ? told : others).push_back(&loss);
  }
  std::set<std::string_view> untold_files;
  for (const DiskLoss* loss : others) {
    const bool fits = told.size() < most_disk_losses || others.size() == 1;
    fits ? told.push_back(loss) : void(untold_files.insert(loss->path));
  }
  std::ranges::sort(told);
  lines.back().text = fmt::format("loses power to disk {}:", step.peer);
  const PlotLine detail{
      .place = lines.back().place, .tone = lines.back().tone, .stepless_at = step.time};
  for (const DiskLoss* loss : told) lines.emplace_back(detail).text = loss->text;
  if (untold_files.empty()) return;
  lines.emplace_back(detail).text = fmt::format(
      "and so are {} to {}", counted(step.disk_losses.size() - told.size(), "more change"),
      joined(untold_files));
}

class Plotter {
 public:
  Plotter(const TraceLog& trace, const Slice& slice, const Failure& failure)
      : steps_(trace.steps()) {
    const Focus focus = focus_of(trace, slice, failure);
    for (Moment& moment : moments_of(trace, slice, focus)) {
      std::string family = family_of(moment);
      const bool is_aside =
          !focus.suspects.empty() && !moment.concerns_suspect && moment.claim == Claim::none;
      const bool is_lost = !moment.fate.empty();
      candidates_.push_back({.moment = std::move(moment),
                             .family = std::move(family),
                             .of_bystander = is_aside && (focus.has_crowd || is_lost)});
    }
    mark_clues(failure.violation);
    mark_effects();
  }

  [[nodiscard]] std::vector<PlotLine> best(std::size_t most, std::size_t spare) const {
    std::vector<Group> groups = merge_across_nodes(fold());
    std::ranges::sort(groups, {}, [](const Group& group) {
      return std::pair(nearest(group), ~group.back()->moment.place);
    });
    const auto faults = std::ranges::count(
        groups, Weight::fault, [](const Group& group) { return group.front()->moment.weight; });
    std::map<std::tuple<std::string_view, std::string_view, bool>, std::size_t> told;
    std::vector<PlotLine> lines;
    std::vector<std::pair<int, std::size_t>> ranking;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      // One node's notes do not make up for another's: the difference is often the point.
      const Candidate& first = *groups[i].front();
      const bool by_node =
          !first.of_bystander && (first.moment.weight == Weight::note || first.noted);
      const std::string_view actor = first.moment.actor;
      const std::size_t nearer_alike =
          told[{first.family, by_node ? actor : "", first.moment.concerns_suspect}]++;
      if (is_required(groups[i])) {
        lines.push_back(line_of(groups[i]));
      } else {
        ranking.emplace_back(-points(groups[i], nearer_alike, faults <= most_scarce_faults), i);
      }
    }
    std::ranges::sort(ranking);
    const std::size_t room = std::max(most - std::min(most, lines.size()), fewest_ranked_lines);
    std::size_t ranked = 0;
    for (const auto& [rank, index] : ranking) {
      if (ranked == room + spare) break;
      if (ranked >= room && !is_worth_a_spare_line(*groups[index].front(), -rank)) continue;
      lines.push_back(line_of(groups[index]));
      ++ranked;
    }
    return lines;
  }

 private:
  // A program can print enough of its greeting to fill any room.
  [[nodiscard]] bool is_worth_a_spare_line(const Candidate& candidate, int points) const {
    const Moment& moment = candidate.moment;
    return points >= fewest_points_for_a_spare_line &&
           (moment.claim != Claim::none || !is_printed(steps_[moment.place]));
  }

  [[nodiscard]] std::string family_of(const Moment& moment) const {
    const Step& step = steps_[moment.place];
    std::string subject = step.subject;
    if (is_printed(step)) {
      // Its numbers may come anywhere, as in a time stamp at its start.
      subject = joined(plain_words(step.text), " ");
    } else if (is_message(step) && !moment.text.starts_with(subject)) {
      // The bytes of a connection have no type, but most often begin with a command.
      subject = joined(plain_words(moment.text) | std::views::take(2), " ");
    } else if (step.kind == StepKind::note || step.kind == StepKind::clock) {
      subject = step.text.substr(0, step.text.find_first_of("-0123456789[{(\""));
    }
    return fmt::format("{} {} {} {}", name_of(step.kind), static_cast<int>(moment.weight), subject,
                       moment.fate);
  }

  // A clue is a word with a digit in it, from the violation or the chain, that few texts have.
  void mark_clues(const Violation& violation) {
    std::map<std::string_view, std::vector<Candidate*>> users;
    for (const std::string_view id : ids_in(violation.expected)) users[id];
    for (const std::string_view id : ids_in(violation.actual)) users[id];
    for (const Candidate& candidate : candidates_) {
      if (candidate.moment.claim != Claim::chain && candidate.moment.cited.empty()) continue;
      for (const std::string_view id : ids_in(candidate.moment.text)) users[id];
    }
    for (Candidate& candidate : candidates_) {
      for (const std::string_view id : ids_in(candidate.moment.text)) {
        if (const auto found = users.find(id); found != users.end()) {
          found->second.push_back(&candidate);
        }
      }
    }
    std::erase_if(users, [](const auto& entry) {
      std::set<std::string_view> texts;
      for (const Candidate* candidate : entry.second) texts.insert(candidate->moment.text);
      return texts.empty() || texts.size() > most_texts_with_a_clue;
    });
    // Beside an id such as 1#3, a bare number is more likely to be a count.
    const auto is_bare = [](const auto& entry) {
      return std::ranges::all_of(entry.first, is_digit);
    };
    if (!std::ranges::all_of(users, is_bare)) std::erase_if(users, is_bare);
    for (const auto& [id, found] : users) {
      for (Candidate* candidate : found) candidate->has_clue = true;
    }
  }

  void mark_effects() {
    std::map<std::string_view, Candidate*> latest;
    for (Candidate& candidate : candidates_) {
      const Step& step = steps_[candidate.moment.place];
      if (step.kind == StepKind::probe) continue;
      Candidate* const before = std::exchange(latest[step.node], &candidate);
      if (before == nullptr) continue;
      const Step& earlier = steps_[before->moment.place];
      before->interrupted = (step.kind == StepKind::crash || step.kind == StepKind::pause) &&
                            earlier.kind != StepKind::timer && (step.fault || !is_printed(earlier));
      before->noted = step.kind == StepKind::note && earlier.kind == StepKind::deliver &&
                      earlier.time == step.time;
    }
  }

  [[nodiscard]] std::vector<Group> fold() const {
    std::vector<Group> groups;
    std::map<std::pair<std::string_view, std::string_view>, Group> alike;
    Group landmarks;
    for (const Candidate& candidate : candidates_) {
      if (candidate.moment.weight == Weight::landmark && candidate.moment.claim < Claim::own_line) {
        landmarks.push_back(&candidate);
      } else if (candidate.moment.claim >= Claim::own_line || candidate.interrupted ||
                 !can_fold(steps_[candidate.moment.place])) {
        groups.push_back({&candidate});
      } else {
        const bool of_any_node = steps_[candidate.moment.place].kind == StepKind::clock;
        const std::string_view actor = candidate.moment.actor;
        alike[{candidate.family, of_any_node ? "" : actor}].push_back(&candidate);
      }
    }
    for (auto& [key, members] : alike) fold_alike(std::move(members), groups);
    fold_landmarks(landmarks, groups);
    return groups;
  }

  // If there are many, the suspects' and the latest stay apart, and the others fold by their
  // family.
  static void fold_landmarks(Group landmarks, std::vector<Group>& groups) {
    std::ranges::sort(landmarks, std::greater(), [](const Candidate* landmark) {
      return std::pair(landmark->moment.concerns_suspect, landmark->moment.place);
    });
    std::map<std::string_view, Group> families;
    for (std::size_t i = 0; i < landmarks.size(); ++i) {
      (i < most_landmarks_apart ? groups.emplace_back() : families[landmarks[i]->family])
          .push_back(landmarks[i]);
    }
    for (auto& [family, members] : families) {
      std::ranges::sort(members);
      groups.push_back(std::move(members));
    }
  }

  static void fold_alike(Group members, std::vector<Group>& groups) {
    const auto keep_apart = [&](const Group& group) {
      for (const Candidate* candidate : group) groups.push_back({candidate});
    };
    const Weight weight = members.front()->moment.weight;
    if (weight == Weight::change && members.size() < fewest_changes_alike)
      return keep_apart(members);
    if (weight == Weight::operation || weight == Weight::note) {
      if (members.size() < fewest_alike) return keep_apart(members);
      keep_apart({members.end() - latest_kept_apart, members.end()});
      members.resize(members.size() - latest_kept_apart);
    }
    std::map<std::string_view, Group> by_text;
    for (const Candidate* member : members) by_text[member->moment.text].push_back(member);
    const auto has_claim = [](const Candidate* member) {
      return member->moment.claim != Claim::none;
    };
    Group rest;
    for (auto& [text, same] : by_text) {
      if (same.size() >= fewest_repeats) {
        groups.push_back(std::move(same));
      } else if (same.front()->has_clue || std::ranges::any_of(same, has_claim)) {
        keep_apart(same);
      } else {
        rest.insert(rest.end(), same.begin(), same.end());
      }
    }
    if (rest.size() < fewest_alike) return keep_apart(rest);
    std::ranges::sort(rest);  // They point into one vector, which is in the order of the run.
    groups.push_back(std::move(rest));
  }

  static std::vector<Group> merge_across_nodes(std::vector<Group> folded) {
    std::vector<Group> groups;
    std::map<std::tuple<std::string_view, bool, bool>, std::vector<Group>> families;
    for (Group& group : folded) {
      const Candidate& first = *group.front();
      const Weight weight = first.moment.weight;
      const bool stands_out = first.moment.claim != Claim::none || first.interrupted ||
                              first.has_clue || weight == Weight::operation ||
                              weight == Weight::note;
      const bool stays =
          is_required(group) || (group.size() == 1 && stands_out && !first.of_bystander);
      (stays ? groups : families[{first.family, first.has_clue, first.of_bystander}])
          .push_back(std::move(group));
    }
    for (auto& [key, members] : families) {
      const auto is_fold = [](const Group& group) {
        return group.size() > 1 || group.front()->of_bystander;
      };
      if (std::ranges::count_if(members, is_fold) <= most_folds_alike) {
        std::ranges::move(members, std::back_inserter(groups));
        continue;
      }
      Group& all = groups.emplace_back();
      for (const Group& group : members) all.insert(all.end(), group.begin(), group.end());
      std::ranges::sort(all);
    }
    return groups;
  }

  static std::uint32_t nearest(const Group& group) {
    std::uint32_t distance = Slice::unrelated;
    for (const Candidate* member : group) distance = std::min(distance, member->moment.distance);
    return distance;
  }

  [[nodiscard]] int points(const Group& group, std::size_t nearer_alike, bool few_faults) const {
    const Candidate& first = *group.front();
    const Moment& moment = first.moment;
    const Step& step = steps_[moment.place];
    const bool is_scarce = few_faults && (moment.weight == Weight::fault || ends_a_fault(step));
    return points_by_weight[static_cast<std::size_t>(moment.weight)] +
           (moment.claim == Claim::favoured ? points_for_favour : 0) +
           (moment.concerns_suspect ? points_for_suspect : 0) +
           (first.of_bystander ? points_for_bystander : 0) +
           (first.has_clue ? points_for_clue : 0) +
           (first.interrupted ? points_for_interruption : 0) +
           (first.noted ? points_for_noted_effect : 0) +
           (is_scarce && !(first.of_bystander && is_message(step)) ? points_for_scarce_fault : 0) +
           (step.passage.loss == Loss::node_down ? points_for_missing_a_down_node : 0) +
           (group.size() > 1 ? points_for_folding : 0) +
           points_per_doubled_distance * doublings(nearest(group) / Slice::one_link) +
           points_per_doubled_repeats * doublings(nearer_alike);
  }

  [[nodiscard]] PlotLine line_of(const Group& group) const {
    const Moment& first = group.front()->moment;
    PlotLine line{.place = first.place,
                  .actor = first.actor,
                  .aside = first.aside,
                  .cited = first.cited,
                  .has_decision = first.has_decision};
    line.is_required = is_required(group);
    std::vector<std::string_view> texts;
    std::set<std::string_view> actors;
    for (const Candidate* member : group) {
      texts.push_back(member->moment.text);
      actors.insert(member->moment.actor);
      line.steps.push_back(member->moment.place);
      if (member->moment.send != nowhere) line.steps.push_back(member->moment.send);
      if (line.first.empty()) line.first = line.steps;
    }
    line.text = common_form(texts) + (first.fate.empty() ? "" : " " + first.fate);
    if (actors.size() > 1) {
      line.actor = is_message(steps_[first.place]) ? counted(actors.size(), "link")
                                                   : "each of " + counted(actors.size(), "node");
    }
    if (group.size() > 1) {
      const Time until = steps_[group.back()->moment.place].time;
      line.aside = fmt::format("x{}", group.size());
      if (until != steps_[first.place].time) line.aside += " until " + to_string(until);
    }
    if (group.size() > 1 || first.weight == Weight::probe) line.tone = PlotLine::Tone::routine;
    if (first.weight == Weight::landmark) line.tone = PlotLine::Tone::landmark;
    if (first.weight == Weight::operation) line.tone = PlotLine::Tone::operation;
    if (first.weight == Weight::fault || first.weight == Weight::mishap) {
      line.tone = PlotLine::Tone::fault;
    }
    return line;
  }

  std::span<const Step> steps_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<PlotLine> plot(const TraceLog& trace, const Slice& slice, const Failure& failure,
                           std::size_t most) {
  const std::size_t decisions = count_decisions(trace);
  const bool is_shrunk = decisions > 0 && decisions <= most_decisions_told;
  most += std::min(decisions, most_lines_for_decisions);
  std::vector<PlotLine> lines = decision_lines(trace);
  most -= std::min(most, lines.size());
  for (PlotLine& line :
       Plotter(trace, slice, failure).best(most, is_shrunk ? spare_lines_of_a_case : 0)) {
    const Step& step = trace.steps()[line.place];
    const bool is_one_step = line.steps.size() == 1;
    lines.push_back(std::move(line));
    if (is_one_step && step.disk_losses.size() > 1) add_disk_losses(step, lines);
  }
  std::ranges::stable_sort(lines, {}, &PlotLine::place);
  std::ranges::move(dying_lines(trace), std::back_inserter(lines));
  return lines;
}

}  // namespace derail::detail
