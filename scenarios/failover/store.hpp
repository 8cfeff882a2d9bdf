#pragma once

#include <derail/scenarios/failover/protocol.hpp>

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>

// The fenced store that all hosts share.
namespace derail::scenarios::routing {

/// Observer 0 keeps each batch whole as its head goes by, so that a successor can finish it.
inline constexpr std::uint32_t journal = 0;

/// One atomic change. All but a claim also move an observer's position.
struct Write {
  enum class Kind { claim, admit, apply, park };

  Kind kind{};
  Lease lease;
  std::uint32_t observer = 0;
  router::Position position;
  /// The event's batch. Only an admission stores more of it than its id.
  std::shared_ptr<const Batch> batch;

  [[nodiscard]] std::size_t events_stored() const {
    return kind == Kind::admit ? batch->items.size() : 0;
  }
  [[nodiscard]] std::string describe() const;
};

enum class Answer { done, already_done, fenced, too_large };

std::string to_string(Answer answer);

struct Contents {
  Contents(std::size_t observers, std::size_t sources) : applied(observers), admitted(sources) {}

  void enact(const Write& write);
  [[nodiscard]] std::string describe() const;

  Lease lease;
  /// Only this batch can be unfinished.
  std::optional<Offer> last;
  /// By observer.
  std::vector<std::optional<router::Position>> applied;
  /// The number of each source's last batch.
  std::vector<std::optional<std::uint32_t>> admitted;
};

/// The condition under which the store takes a write, checked in the write's own transaction.
using Guard = Answer (*)(const Contents&, const Write&);

/// A claim must be for the next term. Any other write must be of the present term, and past its
/// observer's position.
Answer fence_and_position(const Contents& contents, const Write& write);

struct StoreOptions {
  bool on_disk = false;
  /// The most events that it takes in one batch.
  std::size_t largest_batch = std::numeric_limits<std::size_t>::max();

  // The rest are for a store on disk.

  /// Whether a count of commits is kept elsewhere, by which their loss is noticed.
  bool has_witness = false;
  /// The claims of earlier terms that it holds as the run begins.
  std::size_t old_claims = 0;
  /// Superseded writes are deleted once in so many.
  std::size_t writes_between_deletions = 128;
};

/// One host's connection. Each call blocks, and gives nothing if it fails. A write that failed may
/// have taken effect, or may yet.
class FencedStore {
 public:
  virtual ~FencedStore() = default;

  [[nodiscard]] virtual std::optional<Lease> lease() = 0;
  [[nodiscard]] virtual std::optional<Contents> load() = 0;
  [[nodiscard]] virtual std::optional<Answer> write(const Write& write) = 0;
};

using Connector = std::function<std::unique_ptr<FencedStore>()>;

}  // namespace derail::scenarios::routing
