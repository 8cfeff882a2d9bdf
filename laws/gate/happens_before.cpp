#include <derail/laws/gate/happens_before.hpp>

// The adaptor's functions must be declared before the search that calls them.
// clang-format off
#include <boost/graph/vector_as_graph.hpp>
#include <boost/graph/breadth_first_search.hpp>
// clang-format on
#include <boost/container/small_vector.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

namespace derail::laws {
namespace {

using gate::StationId;

/// Vertices are events in order of production. Edges lead from an event to its direct
/// predecessors: its sender's previous event, and the latest event of each other station that
/// the sender has delivered since. All else that it follows, it follows through those.
using Vertex = std::size_t;
using Predecessors = boost::container::small_vector<Vertex, 5>;
using Graph = std::vector<Predecessors>;

struct Station {
  std::vector<Vertex> produced;
  std::vector<Vertex> delivered;
  std::vector<StepRef> delivered_at;
  /// How many of `delivered` came before the last of `produced`.
  std::size_t linked = 0;
};

std::string abridged(const std::vector<EventId>& events) {
  constexpr std::size_t shown = 4;
  std::string list;
  for (std::size_t at = 0; at < std::min(shown, events.size()); ++at) {
    list += (at == 0 ? "" : ", ") + to_string(events[at]);
  }
  if (events.size() > shown) list += fmt::format(" and {} more", events.size() - shown);
  return list;
}

[[noreturn]] void refuse_station(StationId station, std::size_t stations) {
  throw std::out_of_range(fmt::format("station {} is not one of 1 to {}", station, stations));
}

}  // namespace

std::string to_string(const EventId& event) {
  return fmt::format("{}#{}", event.sender, event.number);
}

struct HappensBefore::History {
  DeliveryPromise promise;
  std::uint64_t earlier = 0;
  std::string prefix;
  std::vector<Station> stations;
  Graph graph;
  std::vector<EventId> events;          // for each vertex
  std::vector<StepRef> produced_at;     // for each vertex
  std::vector<std::uint8_t> delivered;  // for each vertex, a flag for each station

  [[nodiscard]] std::size_t index_of(StationId station) const {
    const std::size_t index = static_cast<std::size_t>(station) - 1;
    if (index >= stations.size()) refuse_station(station, stations.size());
    return index;
  }

  [[nodiscard]] std::optional<Vertex> find(EventId event) const {
    const std::size_t sender = static_cast<std::size_t>(event.sender) - 1;
    const std::uint64_t place = event.number - earlier - 1;
    if (sender >= stations.size() || place >= stations[sender].produced.size()) return std::nullopt;
    return stations[sender].produced[place];
  }

  [[nodiscard]] std::string name_of(StationId station) const { return prefix + to_string(station); }

  [[nodiscard]] bool is_earlier(EventId event) const {
    return static_cast<std::size_t>(event.sender) - 1 < stations.size() &&
           event.number - 1 < earlier;
  }

  /// It searches, so only a verdict asks. The step is empty if there is no such delivery.
  [[nodiscard]] StepRef delivered_at(std::size_t station, std::optional<Vertex> vertex) const {
    const Station& of = stations[station];
    const auto found = std::find(of.delivered.begin(), of.delivered.end(), vertex);
    return found == of.delivered.end() ? StepRef() : of.delivered_at[found - of.delivered.begin()];
  }

  [[nodiscard]] std::size_t flag(Vertex vertex, std::size_t station) const {
    return vertex * stations.size() + station;
  }

  /// Keeps only the latest predecessor from each sender.
  void note_predecessor(Predecessors& predecessors, Vertex vertex) const {
    for (Vertex& noted : predecessors) {
      if (events[noted].sender != events[vertex].sender) continue;
      noted = std::max(noted, vertex);
      return;
    }
    predecessors.push_back(vertex);
  }

  /// Direct predecessors suffice: each recorded delivery has passed this test for its own.
  [[nodiscard]] std::optional<Vertex> missing_predecessor(Vertex vertex,
                                                          std::size_t station) const {
    if (promise.order == DeliveryOrder::Any) return std::nullopt;
    for (const Vertex before : graph[vertex]) {
      const bool promised =
          promise.order == DeliveryOrder::Causal || events[before].sender == events[vertex].sender;
      if (promised && !delivered[flag(before, station)]) return before;
    }
    return std::nullopt;
  }

  Verdict out_of_order(StationId station, Vertex vertex, Vertex missing) const {
    const StationId sender = events[vertex].sender;
    const bool same_sender = events[missing].sender == sender;
    const std::string early = to_string(events[missing]);
    const std::string late = to_string(events[vertex]);
    return broken(same_sender ? "FIFO order broken" : "causal order broken",
                  fmt::format("{} before {}, as {} had {} it before producing {}", early, late,
                              name_of(sender), same_sender ? "produced" : "delivered", late),
                  fmt::format("{} delivered {} without {}", name_of(station), late, early))
        .citing(produced_at[missing], early + " is produced")
        .citing(same_sender ? StepRef() : delivered_at(index_of(sender), missing),
                fmt::format("{} learns of {}", name_of(sender), early))
        .citing(produced_at[vertex], late + " is produced after it");
  }
};

HappensBefore::HappensBefore(std::size_t stations, DeliveryPromise promise, std::uint64_t earlier,
                             std::string prefix)
    : history_(std::make_unique<History>()) {
  history_->earlier = earlier;
  history_->prefix = std::move(prefix);
  history_->promise = promise;
  history_->stations.resize(stations);
}

HappensBefore::HappensBefore(HappensBefore&&) noexcept = default;
HappensBefore& HappensBefore::operator=(HappensBefore&&) noexcept = default;
HappensBefore::~HappensBefore() = default;

EventId HappensBefore::produced(StationId station) {
  History& history = *history_;
  Station& sender = history.stations[history.index_of(station)];
  Predecessors& predecessors = history.graph.emplace_back();
  if (!sender.produced.empty()) history.note_predecessor(predecessors, sender.produced.back());
  while (sender.linked < sender.delivered.size()) {
    history.note_predecessor(predecessors, sender.delivered[sender.linked++]);
  }

  const EventId event{station, history.earlier + sender.produced.size() + 1};
  sender.produced.push_back(history.events.size());
  history.events.push_back(event);
  history.produced_at.push_back(this_step());
  history.delivered.resize(history.delivered.size() + history.stations.size());
  return event;
}

StepRef HappensBefore::produced_at(EventId event) const {
  const std::optional<Vertex> vertex = history_->find(event);
  return vertex ? history_->produced_at[*vertex] : StepRef();
}

Verdict HappensBefore::delivered(StationId station, EventId event) {
  History& history = *history_;
  const std::size_t receiver = history.index_of(station);
  const std::optional<Vertex> vertex = history.find(event);
  if (!vertex && !history.is_earlier(event)) {
    return broken("event invented", "only events that a station has produced",
                  fmt::format("{} delivered {}", history.name_of(station), to_string(event)));
  }
  if (!vertex || history.delivered[history.flag(*vertex, receiver)]) {
    if (!history.promise.exactly_once) return {};
    return broken("delivered twice", "each event once at each station",
                  fmt::format("{} delivered {} again", history.name_of(station), to_string(event)))
        .citing(history.delivered_at(receiver, vertex), "this is the first delivery");
  }
  if (const auto missing = history.missing_predecessor(*vertex, receiver)) {
    return history.out_of_order(station, *vertex, *missing);
  }
  history.delivered[history.flag(*vertex, receiver)] = 1;
  history.stations[receiver].delivered.push_back(*vertex);
  history.stations[receiver].delivered_at.push_back(this_step());
  return {};
}

std::size_t HappensBefore::delivery_count(StationId station) const {
  return history_->stations[history_->index_of(station)].delivered.size();
}

void HappensBefore::rewind(StationId station, std::size_t count) {
  const std::size_t index = history_->index_of(station);
  Station& restarted = history_->stations[index];
  for (; restarted.delivered.size() > count; restarted.delivered.pop_back()) {
    history_->delivered[history_->flag(restarted.delivered.back(), index)] = 0;
  }
  restarted.delivered_at.resize(restarted.delivered.size());
  restarted.linked = std::min(restarted.linked, count);
}

bool HappensBefore::has_delivered(StationId station, EventId event) const {
  const std::size_t index = history_->index_of(station);
  const std::optional<Vertex> vertex = history_->find(event);
  return vertex ? history_->delivered[history_->flag(*vertex, index)] != 0
                : history_->is_earlier(event);
}

std::vector<EventId> HappensBefore::lacks(StationId station) const {
  const std::size_t index = history_->index_of(station);
  std::vector<EventId> events;
  const std::size_t count = history_->events.size() - history_->stations[index].delivered.size();
  events.reserve(count);
  // From the end, where they mostly are.
  for (Vertex vertex = history_->events.size(); events.size() < count;) {
    if (!history_->delivered[history_->flag(--vertex, index)]) {
      events.push_back(history_->events[vertex]);
    }
  }
  std::ranges::reverse(events);
  return events;
}

bool HappensBefore::complete() const {
  return std::ranges::all_of(history_->stations, [this](const Station& station) {
    return station.delivered.size() == history_->events.size();
  });
}

Verdict HappensBefore::delivered_everywhere() const {
  if (complete()) return {};
  std::string lacking;
  EventId first;
  for (std::uint32_t station = 1; station <= history_->stations.size(); ++station) {
    const std::vector<EventId> events = lacks(StationId{station});
    if (events.empty()) continue;
    if (lacking.empty()) first = events.front();
    lacking += fmt::format("{}{} lacks {}", lacking.empty() ? "" : "; ",
                           history_->name_of(StationId{station}), abridged(events));
  }
  return broken("event not delivered", "every event at every station", lacking)
      .citing(produced_at(first), to_string(first) + " is produced");
}

std::vector<EventId> HappensBefore::causal_past(EventId event) const {
  const Graph& graph = history_->graph;
  const std::optional<Vertex> start = history_->find(event);
  if (!start) throw std::out_of_range(fmt::format("{} was never produced", to_string(event)));
  std::vector<boost::default_color_type> colors(graph.size(), boost::white_color);
  boost::queue<Vertex> queue;
  boost::breadth_first_visit(graph, *start, queue, boost::default_bfs_visitor(), colors.data());
  std::vector<EventId> past;
  for (Vertex vertex = 0; vertex < *start; ++vertex) {
    if (colors[vertex] != boost::white_color) past.push_back(history_->events[vertex]);
  }
  return past;
}

}  // namespace derail::laws
