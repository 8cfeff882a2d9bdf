#include <derail/sim/report/internal/citations.hpp>
#include <derail/sim/report/internal/slice.hpp>
#include <derail/sim/report/internal/wording.hpp>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>

#include <algorithm>
#include <map>
#include <tuple>

namespace derail::detail {
namespace {

/// How loosely one step depends on another.
enum Tie : std::uint32_t {
  same_event = 0,
  direct = Slice::one_link,
  absence = 2 * Slice::one_link,  ///< It would have been told something, and was not.
  state = 3 * Slice::one_link,    ///< An earlier event of its node.
  remote = 12 * Slice::one_link,
};

constexpr int routine_count = 8;

using Ends = std::vector<std::pair<std::size_t, std::size_t>>;

struct Edge {
  std::uint32_t length = 0;
};

// From the last vertex to each of the others, or Slice::unrelated.
std::vector<std::uint32_t> distances_from_last(std::size_t last, const Ends& ends,
                                               const std::vector<Edge>& edges) {
  using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Edge>;
  const Graph graph(boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(), edges.begin(),
                    last + 1);
  std::vector<std::uint32_t> distances(last + 1);
  boost::dijkstra_shortest_paths_no_color_map(
      graph, last, boost::weight_map(get(&Edge::length, graph)).distance_map(distances.data()));
  distances.pop_back();
  return distances;
}

bool wakes_node(const Step& step) {
  return step.kind == StepKind::deliver || step.kind == StepKind::timer ||
         step.kind == StepKind::operation || step.kind == StepKind::start;
}

bool is_on_the_wire(const Step& step) {
  return step.kind == StepKind::loss || step.kind == StepKind::duplicate;
}

/// Builds the graph of what each step depends on. Its last vertex is the failure.
class Slicer {
 public:
  Slicer(const TraceLog& trace, const Failure& failure)
      : trace_(trace), steps_(trace.steps()), failure_(failure), journeys_(trace) {}

  Slice slice() {
    find_routine();
    for (Place place = 0; place < steps_.size(); ++place) add_step(place);
    add_what_matters();
    if (!failure_.operations.empty() && !steps_.empty()) return slice_at_operations();
    const Place trigger = find_trigger();
    add_failure(trigger);
    return {distances_from_last(steps_.size(), ends_, edges_), trigger};
  }

 private:
  struct Lane {
    std::size_t number = 0;
    Place last = nowhere, last_note = nowhere, last_call = nowhere, outage = nowhere;
    std::vector<Place> missed;  ///< Messages that have failed to arrive since `last`.
    bool has_contacts = false;
  };

  Lane& lane(std::string_view name) {
    return lanes_.try_emplace(name, Lane{.number = lanes_.size()}).first->second;
  }

  void find_routine() {
    std::map<std::tuple<StepKind, std::string_view, std::string_view, std::string_view>, int> seen;
    std::vector<const int*> counts;
    for (const Step& step : steps_) {
      counts.push_back(&++seen[{step.kind, step.node, step.peer, step.subject}]);
    }
    for (Place place = 0; place < steps_.size(); ++place) {
      routine_.push_back(*counts[place] >= routine_count && !steps_[place].fault &&
                         steps_[place].kind != StepKind::operation);
    }
  }

  void tie(Place effect, Place cause, Tie how) {
    if (cause == nowhere) return;
    ends_.emplace_back(effect, cause);
    edges_.push_back({routine_[cause] && how != remote ? how / Slice::one_link : how});
  }

  void add_step(Place place) {
    const Step& step = steps_[place];
    const Place cause = cause_of(trace_, step);
    if (step.kind != StepKind::violation) tie(place, cause, direct);
    tie(place, place_of(trace_, step.depends_on), wakes_node(step) ? state : direct);
    if (!step.node.empty() && !step.peer.empty()) {
      Lane& one = lane(step.node);
      Lane& other = lane(step.peer);
      one.has_contacts = other.has_contacts = true;
      contacts_.insert(contacts_.end(), {{one.number, other.number}, {other.number, one.number}});
    }
    if (!step.node.empty() && !is_on_the_wire(step)) add_to_lane(place, lane(step.node));

    switch (step.kind) {
      case StepKind::cut: standing_.push_back(place); break;
      case StepKind::mend:
        std::erase(standing_, cause);
        if (step.barrier == Barrier::clog) unclogged_ = place;
        [[fallthrough]];
      case StepKind::start:
      case StepKind::resume:
        if (cause != nowhere) tie(cause, place, direct);  // A fault is told with its end.
        break;
      case StepKind::send:
        if (const Place arrival = journeys_.arrival_of(place);
            arrival == nowhere ? journeys_.is_overdue(place) : steps_[arrival].fault) {
          lane(step.peer).missed.push_back(place);
        }
        tie_to_cuts_that_hold(place);
        break;
      case StepKind::deliver:
        if (unclogged_ != nowhere && steps_[unclogged_].time == step.time) {
          tie(place, unclogged_, direct);
        }
        break;
      case StepKind::loss: add_loss(place, cause); break;
      default: break;
    }
  }

  void add_to_lane(Place place, Lane& own) {
    const Step& step = steps_[place];
    tie(place, own.last, wakes_node(step) ? state : direct);
    for (const Place message : std::exchange(own.missed, {})) tie(place, message, absence);
    own.last = place;
    if (step.kind == StepKind::note) own.last_note = place;
    if (step.kind == StepKind::call) own.last_call = place;
    if (step.kind == StepKind::crash) own.outage = place;
    if (step.kind == StepKind::start) own.outage = nowhere;
  }

  // A cut loses a message, but makes the bytes of a connection wait.
  void tie_to_cuts_that_hold(Place send) {
    const Place arrival = journeys_.arrival_of(send);
    if (arrival != nowhere && steps_[arrival].kind == StepKind::loss) return;
    const auto [from, to] = envelope_of(steps_[send]);
    for (const Place cut : standing_) {
      if (steps_[cut].barrier != Barrier::clog && separates(steps_[cut], from, to)) {
        tie(send, cut, direct);
      }
    }
  }

  void add_loss(Place place, Place send) {
    if (send != nowhere) tie(send, place, same_event);
    Lane& receiver = lane(envelope_of(steps_[place]).to);
    receiver.missed.push_back(place);
    tie(place, receiver.outage, direct);
  }

  // A law that judges a whole history breaks long after the operations that it cites.
  Slice slice_at_operations() {
    const Place failure = steps_.size();
    std::vector<Place> cited;
    for (std::size_t index = 0; index < failure_.operations.size(); ++index) {
      const auto [begin, end] = steps_of(trace_, failure_, index);
      cited.push_back(end == nowhere ? begin : end);
      tie(failure, begin, same_event);
      tie(failure, end, same_event);
    }
    const Place last = std::ranges::max(cited);
    for (Place place = 0; place < steps_.size(); ++place) {
      const Step& step = steps_[place];
      if (place < last && (step.fault || step.kind == StepKind::crash)) tie(failure, place, remote);
    }
    return {distances_from_last(failure, ends_, edges_)};
  }

  // A process that died has no violation, and its last step stands in.
  [[nodiscard]] Place find_trigger() const {
    if (is_unsettled(failure_) || steps_.empty()) return nowhere;
    const bool has_violation = steps_.back().kind == StepKind::violation;
    return has_violation ? cause_of(trace_, steps_.back()) : steps_.size() - 1;
  }

  // A shrunk case needs each of its decisions, whether or not a path of steps shows why.
  void add_what_matters() {
    const Place failure = steps_.size();
    for (const CitedStep& cited : trace_.cited())
      tie(failure, place_of(trace_, cited.step), same_event);
    for (Place place = 0; place < steps_.size(); ++place) {
      const Step& step = steps_[place];
      if (step.kind == StepKind::violation) tie(failure, place, same_event);
      if (is_decided(step) || step.landmark) tie(failure, place, remote);
    }
  }

  // A law can see every node and store, so those it names count, though no message links them.
  void add_failure(Place trigger) {
    const Place failure = steps_.size();
    tie(failure, trigger, same_event);
    if (const auto own = lanes_.find(failure_.node); own != lanes_.end())
      tie(failure, own->second.last, same_event);
    const std::size_t involved = lanes_.size();
    if (trigger != nowhere) {
      const Step& step = steps_[trigger];
      const auto found = lanes_.find(step.node.empty() ? step.peer : step.node);
      if (found != lanes_.end()) contacts_.emplace_back(involved, found->second.number);
    }
    for (const std::string* text : {&failure_.violation.expected, &failure_.violation.actual}) {
      for (const std::string_view word : words_of(*text)) {
        const auto named = lanes_.find(word);
        if (named == lanes_.end()) continue;
        contacts_.emplace_back(involved, named->second.number);
        tie(failure, named->second.last, direct);
      }
    }
    const auto hops = distances_from_last(involved, contacts_, std::vector<Edge>(contacts_.size()));
    const auto is_involved = [&](const Lane& one) {
      return trigger == nowhere || hops[one.number] != Slice::unrelated;
    };

    for (const auto& [name, one] : lanes_) {
      if (!is_involved(one) || (trigger != nowhere && !failure_.node.empty())) continue;
      tie(failure, one.last_note, remote);
      tie(failure, one.last_call, remote);
      if (trigger != nowhere) continue;
      tie(failure, one.last, state);
      for (const Place message : one.missed) tie(failure, message, absence);
    }
    for (Place place = 0; place < steps_.size(); ++place) {
      const Step& step = steps_[place];
      if (step.kind == StepKind::crash || step.kind == StepKind::pause) {
        const Lane& struck = lanes_.at(step.node);
        if (is_involved(struck) || !struck.has_contacts) tie(failure, place, remote);
      } else if (step.kind == StepKind::heal && trigger == nowhere) {
        tie(failure, place, direct);
      }
    }
    for (const Place cut : standing_) {
      if (steps_[cut].barrier == Barrier::clog) tie(failure, cut, remote);
    }
  }

  const TraceLog& trace_;
  std::span<const Step> steps_;
  const Failure& failure_;
  Journeys journeys_;
  std::vector<bool> routine_;
  std::map<std::string_view, Lane> lanes_;
  Ends contacts_;                ///< Between lanes.
  std::vector<Place> standing_;  ///< Cuts and clogs.
  Place unclogged_ = nowhere;
  Ends ends_;
  std::vector<Edge> edges_;
};

}  // namespace

Slice causal_slice(const TraceLog& trace, const Failure& failure) {
  return Slicer(trace, failure).slice();
}

}  // namespace derail::detail
