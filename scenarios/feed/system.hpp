#pragma once

#include <derail/scenarios/feed/parts.hpp>
#include <derail/sim/sim.hpp>

#include <array>
#include <cstddef>
#include <optional>

namespace derail::scenarios {

/// One T for each projector: the feed's, then its peer's.
template <class T>
using PerProjector = std::array<T, 2>;

/// The hot store and the feeds, as one life of their host reaches them.
struct FeedConnections {
  FeedParts::HotStore hot_store;
  PerProjector<FeedParts::Feed> feeds;
};

/// What a store of this run refuses as too large.
enum class TooLarge {
  nothing,
  writes,   ///< The hot store refuses a value above `largest_feed_value`.
  applies,  ///< Both feeds do.
  pages,    ///< The hot store refuses to read more than `largest_page` rows at once.
};

inline constexpr std::size_t largest_feed_value = 1024;

/// The hard cases that a world's runs may draw. Each needs something of that world.
struct FeedReach {
  /// Its host calls `put` from as many tasks as the settings have `connections`.
  bool overlapping_writes = false;
  /// It writes some values above `largest_feed_value`, and bears their loss from the feeds.
  bool large_values = false;
  bool large_pages = false;
  /// It bears a host that has stopped for good.
  bool damage = false;
  /// If above 0, runs may start aged, and it bears up to so many rows that it never wrote.
  int most_old_rows = 0;
};

/// What one run has drawn.
struct FeedSettings {
  /// How far the projectors have got with the old rows.
  enum class OldRows { consumed, pending, dead_letters };

  projector::RuntimeOptions runtime;
  PerProjector<projector::FeedOptions> projectors;
  std::size_t poison_odds = 2;
  Duration poison_lasts = Duration::max();

  bool writes_overlap = false;
  /// How many writes the host may have open at once.
  int connections = 1;
  Duration hole_timeout{};

  TooLarge too_large = TooLarge::nothing;
  std::size_t largest_page = 0;
  bool damage = false;

  projector::ChangeSeq first_change{1};
  int old_rows = 0;
  OldRows old_rows_are = OldRows::consumed;
};

/// What every life of a FeedHost shares.
struct FeedSystem;

/// Adds the stores, parameters, laws and probes of a hot store with two projectors, for one node
/// to run as a FeedHost. The stores are files on `disk`, which must be that node's, or else
/// services in memory. A change is poison for `poison_lasts` from its first try, or until the
/// world heals.
const FeedSystem& add_feed_system(World& world, const FeedParts& parts, std::optional<Disk> disk,
                                  Duration poison_lasts = Duration::max(),
                                  const FeedReach& reach = {});

// What a host of your own is built from. The laws watch all that goes through these stores and
// projectors, so the host itself checks nothing.

const FeedSettings& settings_of(const FeedSystem& system);
const FeedParts& parts_of(const FeedSystem& system);

/// Blocks until every store is open. Call it once at each start of the node. On a disk, the node
/// stops loudly when a store reports damage.
FeedConnections connect_stores(Node& self, const FeedSystem& system);

/// Opens one of the projectors over its reader, blocking until that works. Some rows are poison to
/// it until the world heals.
FeedParts::Projector start_projector(Node& self, const FeedSystem& system,
                                     const FeedConnections& stores, std::size_t index);

}  // namespace derail::scenarios
