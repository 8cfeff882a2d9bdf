#pragma once

#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/nodes/internal/process.hpp>

#include <boost/container/vector.hpp>

#include <algorithm>
#include <ranges>

namespace derail::detail {

/// The nodes of a world, in the order of their addresses.
struct Roster {
  [[nodiscard]] std::size_t size() const { return name_hashes.size(); }
  Process& operator[](std::size_t index) const { return *all[index]; }
  Process& operator[](Address node) const { return *all[node.index()]; }

  /// Takes any letter case. Gives null if no node has that name.
  [[nodiscard]] Process* find(std::string_view name) const {
    const auto found = std::ranges::find(name_hashes, hash_name(name));
    return found == name_hashes.end() ? nullptr : all[found - name_hashes.begin()].get();
  }

  /// The names of those nodes, with spaces between.
  [[nodiscard]] std::string names_of(std::span<const Address> nodes) const {
    const auto name_of = [&](Address node) { return (*this)[node].label.text(); };
    return joined(nodes | std::views::transform(name_of), " ");
  }

  std::vector<std::unique_ptr<Process>> all;
  /// These lie side by side, so that a send does not wait for its receiver's memory.
  boost::container::vector<std::uint64_t> name_hashes;
};

}  // namespace derail::detail
