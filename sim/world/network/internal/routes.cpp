#include <derail/sim/world/network/internal/routes.hpp>

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>

#include <algorithm>

namespace derail::detail {
namespace {

using Edge = std::pair<std::size_t, std::size_t>;
using Adjacency = boost::compressed_sparse_row_graph<boost::directedS>;

std::vector<Link> links_of(std::size_t nodes, Topology shape) {
  std::vector<Link> links;
  for (std::size_t node = 1; node < nodes; ++node) {
    links.push_back({Address(shape == Topology::star ? 0 : node - 1), Address(node)});
  }
  if (shape == Topology::ring && nodes > 2) links.push_back({Address(nodes - 1), Address(0)});
  return links;
}

// Calls `reached(node, from)` for each other node, nearest first.
template <class Reached>
void explore(const Adjacency& graph, std::size_t root, Reached reached) {
  struct Visitor : boost::default_bfs_visitor {
    Reached& call;
    void tree_edge(Adjacency::edge_descriptor edge, const Adjacency& edges) {
      call(target(edge, edges), source(edge, edges));
    }
  };
  std::vector<boost::default_color_type> colours(num_vertices(graph), boost::white_color);
  boost::queue<std::size_t> queue;
  boost::breadth_first_visit(graph, root, queue, Visitor{{}, reached}, colours.data());
}

}  // namespace

struct Routes::Graph {
  Adjacency adjacency;
};

Routes::Routes(std::size_t nodes, Topology shape) : nodes_(nodes) {
  if (shape != Topology::mesh && nodes > 2) *this = Routes(nodes, links_of(nodes, shape));
}

Routes::Routes(std::size_t nodes, std::span<const Link> links) : nodes_(nodes), ways_(nodes) {
  std::vector<Edge> edges;
  for (const auto& [one, other] : links) {
    if (one == other) continue;
    edges.emplace_back(one.index(), other.index());
    edges.emplace_back(other.index(), one.index());
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  graph_ = std::make_unique<Graph>(
      Adjacency(boost::edges_are_sorted, edges.begin(), edges.end(), nodes));
}

std::vector<Address> Routes::cut_off() const {
  std::vector<bool> connected(nodes_);
  explore(graph_->adjacency, 0, [&](std::size_t node, std::size_t) { connected[node] = true; });
  std::vector<Address> others;
  for (std::size_t node = 1; node < nodes_; ++node) {
    if (!connected[node]) others.emplace_back(node);
  }
  return others;
}

Routes::Routes(Routes&&) noexcept = default;
Routes& Routes::operator=(Routes&&) noexcept = default;
Routes::~Routes() = default;

std::vector<Address> Routes::neighbours(Address node) const {
  std::vector<Address> found;
  if (is_mesh()) {
    for (std::size_t other = 0; other < nodes_; ++other) {
      if (other != node.index()) found.emplace_back(other);
    }
  } else {
    const auto [first, last] = adjacent_vertices(node.index(), graph_->adjacency);
    std::for_each(first, last, [&](std::size_t other) { found.emplace_back(other); });
  }
  return found;
}

void Routes::find_ways(std::size_t to) {
  std::vector<Way>& ways = ways_[to];
  ways.assign(nodes_, {static_cast<std::uint16_t>(to), 1});
  explore(graph_->adjacency, to, [&](std::size_t node, std::size_t from) {
    if (from == to) return;
    ways[node] = {static_cast<std::uint16_t>(from),
                  static_cast<std::uint16_t>(ways[from].hops + 1)};
  });
}

std::vector<Address> Routes::nearest_first(Address first) const {
  std::vector<Address> order{first};
  explore(graph_->adjacency, first.index(),
          [&](std::size_t node, std::size_t) { order.emplace_back(node); });
  return order;
}

}  // namespace derail::detail
