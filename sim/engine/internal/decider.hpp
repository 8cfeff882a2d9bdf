#pragma once

#include <derail/sim/engine/decision.hpp>
#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/internal/stream.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <span>

namespace derail::detail {

/// One of a decision's named outcomes. The first is the simplest.
struct Pick {
  std::size_t choice = 0;
  std::optional<Duration> amount;
  std::optional<Duration> length;

  /// No choice has a use for both, so a case may say `by` or `for`.
  [[nodiscard]] std::optional<Duration> duration() const { return length ? length : amount; }
};

/// Takes every decision of a run: by a roll of that decision's own dice in a search, and from
/// the script in a replay. Each `roll` is a function of a Dice&, and a replay never calls it, so
/// nothing that shapes the rolls can matter to a case.
class Decider {
 public:
  using Recorder = std::function<void(const Decision&)>;

  Decider(const Time& now, Digest& digest, std::uint64_t seed, const Script* script,
          Recorder recorder);
  ~Decider();

  [[nodiscard]] bool replaying() const { return script_ != nullptr; }
  /// False in a search, where names are not needed and hot paths may roll for themselves.
  [[nodiscard]] bool keeps_books() const { return books_ != nullptr; }

  [[nodiscard]] std::uint64_t seeded(std::uint64_t key) const { return key + seed_; }
  [[nodiscard]] Dice dice(std::uint64_t key, std::uint32_t index = 0) const {
    return Dice(seeded(key), index);
  }

  struct Bounds {
    std::int64_t simplest, least, most;
  };

  // Booking gets a copy of the stream, made on its own branch, so that a search makes none.

  template <std::size_t Parts, class Roll>
  [[gnu::always_inline]] std::int64_t number(const Stream<Parts>& stream, std::uint32_t index,
                                             Bounds bounds, Roll roll) {
    std::int64_t value = rolled(stream.key(), index, bounds.simplest, roll);
    if (keeps_books()) [[unlikely]]
      value = book_number(Stream(stream).name(), index, bounds, value);
    if (value != bounds.simplest) digest_.add(static_cast<std::uint64_t>(value));
    return value;
  }

  /// The bookkeeping half of number(), for a caller that rolls and digests for itself.
  std::int64_t book_number(const StreamName&, std::uint32_t index, Bounds, std::int64_t value);

  struct AmountBounds {
    Duration simplest;
    Duration least = 0ns;
    Duration most = longest_duration;
  };

  template <std::size_t Parts, class Roll>
  [[gnu::always_inline]] Duration amount(const Stream<Parts>& stream, std::uint32_t index,
                                         AmountBounds bounds, Roll roll) {
    Duration value = rolled(stream.key(), index, bounds.simplest, roll);
    if (keeps_books()) [[unlikely]]
      value = book_amount(Stream(stream).name(), index, bounds, value);
    digest_.add(static_cast<std::uint64_t>(value.count()));
    return value;
  }

  /// `names` lists the choices, or is a function that does. An empty one is not open here.
  template <std::size_t Parts, class Names, class Roll>
  [[gnu::always_inline]] Pick pick(const Stream<Parts>& stream, std::uint32_t index,
                                   const Names& names, Roll roll) {
    Pick value = rolled(stream.key(), index, Pick{}, roll);
    if (keeps_books()) [[unlikely]] {
      if constexpr (std::invocable<Names>) {
        value = book_pick(Stream(stream).name(), index, names(), value);
      } else {
        value = book_pick(Stream(stream).name(), index, names, value);
      }
    }
    if (value.choice != 0) digest_.add(stream.key() + value.choice);
    return value;
  }

  /// Operations and timed faults name their own time, so a replay reads them ahead.
  /// Gives positions in the script, by index; of all streams below `prefix` if `nested`.
  [[nodiscard]] std::vector<std::size_t> timed_entries(const StreamName& prefix, bool nested) const;
  [[nodiscard]] const Decision& entry(std::size_t position) const;
  [[nodiscard]] Time last_listed_time() const;
  void use(std::size_t position);
  void reject(std::size_t position, std::string allowed);
  /// Records a timed decision once it affects the run. Only when keeps_books().
  void record(std::string stream, std::uint32_t index, Outcome outcome);

  [[nodiscard]] std::vector<UnusedDecision> unused() const;

  /// Once a run has ended, code that is being unwound decides nothing.
  void close();

 private:
  class Books;

  template <class Value, class Roll>
  [[gnu::always_inline]] Value rolled(std::uint64_t key, std::uint32_t index, Value simplest,
                                      Roll& roll) const {
    if (replaying()) return simplest;
    Dice own = dice(key, index);
    return roll(own);
  }

  Duration book_amount(const StreamName&, std::uint32_t index, AmountBounds, Duration value);
  Pick book_pick(const StreamName&, std::uint32_t index, std::span<const std::string_view>,
                 Pick value);

  Digest& digest_;
  std::uint64_t seed_;
  const Script* script_;
  std::unique_ptr<Books> books_;
};

}  // namespace derail::detail
