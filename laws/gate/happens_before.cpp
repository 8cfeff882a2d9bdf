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

Verdict out_of_order(StationId station, EventId event, EventId missing) {
  const bool same_sender = missing.sender == event.sender;
  return broken(same_sender ? "FIFO order broken" : "causal order broken",
                fmt::format("{} before {}, as station {} had {} it before producing {}",
                            to_string(missing), to_string(event), event.sender,
                            same_sender ? "produced" : "delivered", to_string(event)),
                fmt::format("station {} delivered {} without {}", station, to_string(event),
                            to_string(missing)));
}

}  // namespace

std::string to_string(const EventId& event) {
  return fmt::format("{}#{}", event.sender, event.number);
}

struct HappensBefore::History {
  DeliveryPromise promise;
  std::vector<Station> stations;
  Graph graph;
  std::vector<EventId> events;          // for each vertex
  std::vector<std::uint8_t> delivered;  // for each vertex, a flag for each station

  [[nodiscard]] std::size_t index_of(StationId station) const {
    const std::size_t index = static_cast<std::size_t>(station) - 1;
    if (index >= stations.size()) refuse_station(station, stations.size());
    return index;
  }

  [[nodiscard]] std::optional<Vertex> find(EventId event) const {
    const std::size_t sender = static_cast<std::size_t>(event.sender) - 1;
    if (sender >= stations.size() || event.number - 1 >= stations[sender].produced.size()) {
      return std::nullopt;
    }
    return stations[sender].produced[event.number - 1];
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
    for (const Vertex earlier : graph[vertex]) {
      const bool promised =
          promise.order == DeliveryOrder::Causal || events[earlier].sender == events[vertex].sender;
      if (promised && !delivered[flag(earlier, station)]) return earlier;
    }
    return std::nullopt;
  }
};

HappensBefore::HappensBefore(std::size_t stations, DeliveryPromise promise)
    : history_(std::make_unique<History>()) {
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

  const EventId event{station, sender.produced.size() + 1};
  sender.produced.push_back(history.events.size());
  history.events.push_back(event);
  history.delivered.resize(history.delivered.size() + history.stations.size());
  return event;
}

Verdict HappensBefore::delivered(StationId station, EventId event) {
  History& history = *history_;
  const std::size_t receiver = history.index_of(station);
  const std::optional<Vertex> vertex = history.find(event);
  if (!vertex) {
    return broken("event invented", "only events that a station has produced",
                  fmt::format("station {} delivered {}", station, to_string(event)));
  }
  if (history.delivered[history.flag(*vertex, receiver)]) {
    if (!history.promise.exactly_once) return {};
    return broken("delivered twice", "each event once at each station",
                  fmt::format("station {} delivered {} again", station, to_string(event)));
  }
  if (const auto missing = history.missing_predecessor(*vertex, receiver)) {
    return out_of_order(station, event, history.events[*missing]);
  }
  history.delivered[history.flag(*vertex, receiver)] = 1;
  history.stations[receiver].delivered.push_back(*vertex);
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
  restarted.linked = std::min(restarted.linked, count);
}

bool HappensBefore::has_delivered(StationId station, EventId event) const {
  const std::size_t index = history_->index_of(station);
  const std::optional<Vertex> vertex = history_->find(event);
  return vertex && history_->delivered[history_->flag(*vertex, index)];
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
  for (std::uint32_t station = 1; station <= history_->stations.size(); ++station) {
    const std::vector<EventId> events = lacks(StationId{station});
    if (events.empty()) continue;
    lacking += fmt::format("{}station {} lacks {}", lacking.empty() ? "" : "; ", station,
                           abridged(events));
  }
  return broken("event not delivered", "every event at every station", lacking);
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
