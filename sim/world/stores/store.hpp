#pragma once

#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/time.hpp>
#include <derail/sim/world/trace/describe.hpp>

#include <tl/expected.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <utility>

namespace derail {

class World;

/// All that a caller learns of a failed store call. Unless it was too large, a write may still have
/// taken effect, or may take effect later.
struct StoreFailure {
  /// The call had no effect, and would be refused again. See Store::refuse_above.
  bool too_large = false;

  bool operator==(const StoreFailure&) const = default;
};

template <class T>
using StoreResult = tl::expected<T, StoreFailure>;

enum class CallOutcome {
  done,
  refused,
  unconfirmed,  ///< It took effect, but was reported as failed.
  late,         ///< It was reported as failed, and takes effect some time afterwards.
};

namespace detail {

class Device;
enum class CallFate : std::uint8_t;

/// Gives the bytes of a string or the elements of a container, and zero for anything else.
template <class Argument>
std::size_t size_in_call(const Argument& argument) {
  if constexpr (std::ranges::sized_range<const Argument>) {
    return std::ranges::size(argument);
  } else {
    return 0;
  }
}

/// What can go wrong with a call.
struct CallShape {
  bool writes = false;
  bool divisible = false;
  bool needs_space = false;
  /// It only reaches a kernel's cache, so it takes a small part of the usual latency.
  bool is_cached = false;
  /// The chances of faults are divided by this, except those that a setting fixes.
  std::uint16_t thinning = 1;
};

/// The course of one call to a store or disk. It owns nothing, so a crash has nothing to unwind.
class Call {
 public:
  /// Decides the outcome and takes the call's time. The node may crash or pause in here.
  Call(Device& device, const Label& label, CallShape shape, std::size_t size = 0);

  [[nodiscard]] CallOutcome outcome() const { return outcome_; }
  [[nodiscard]] StoreFailure failure() const { return {.too_large = is_too_large_}; }
  /// Gives false if the caller crashed first, or is no node.
  [[nodiscard]] bool began() const { return began_; }
  [[nodiscard]] CallFate fate() const { return fate_; }
  /// How long the fate lasts, if it ends before the world heals.
  [[nodiscard]] std::optional<Duration> length() const { return how_long_; }
  [[nodiscard]] bool traced() const { return traced_; }
  /// These may be called only if the call is traced. The first must be called then.
  void describe_arguments(std::string_view arguments) const;
  void describe_result(std::string_view result) const;

  /// Must be called if the outcome is `late`, and only then.
  void land_later(std::function<void()> effect);

  /// Decides how a transaction ends, and gives false if it commits at once or never begins.
  [[nodiscard]] bool decide_to_hold();
  /// Must then be called, once the transaction has begun. It blocks until `end` has run, and `end`
  /// runs even if the node crashes in here.
  void hold_open(std::function<void(bool commits)> end);

  /// The node may crash or pause in here too. Gives false if the caller is to see a failure.
  [[nodiscard]] bool finish();

 private:
  Device& device_;
  Label label_;
  bool writes_;
  bool is_too_large_;
  bool traced_ = false;
  bool rolls_back_ = false;
  bool began_ = false;
  CallOutcome outcome_ = CallOutcome::refused;
  CallFate fate_{};
  std::uint32_t index_ = 0;
  Duration slow_{}, held_{};
  std::optional<Duration> how_long_;
};

void forbid(Device& device, CallOutcome outcome);
void limit_size(Device& device, std::size_t most);
void limit_holding(Device& device, Duration longest);

}  // namespace detail

/// A handle to a T that stands for a database or service: it survives crashes, its calls take
/// time and can fail, and a node can crash or pause on either side of one. World::store makes
/// one. Each call but `transact` is atomic. In a handler, which cannot block, a call takes no time.
template <class T>
class Store {
 public:
  /// Gives `query(const T&, arguments...)`, or a failure.
  template <class Query, class... Arguments>
    requires std::invocable<Query&, const T&, const Arguments&...>
  [[nodiscard]] auto read(Label label, Query query, const Arguments&... arguments) const {
    detail::Call call(*device_, label, {.writes = false}, size_.value_or(0));
    if (call.traced()) call.describe_arguments(detail::describe_each(arguments...));
    return complete(call, [&] { return std::invoke(query, peek(), arguments...); });
  }

  /// Gives `change(T&, arguments...)`, or a failure. A write can land after its caller has gone,
  /// so it keeps copies of its arguments, and `change` is a member function or captures nothing.
  template <class Change, class... Arguments>
    requires std::invocable<Change&, T&, Arguments&...>
  [[nodiscard]] auto write(Label label, Change change, Arguments... arguments) const {
    require_no_captures<Change>();
    detail::Call call = begin_write(label, arguments...);
    return write_at_once(call, change, arguments...);
  }

  /// A write in two steps, as one that takes a number from a sequence and commits it later. Other
  /// calls can come between the two, so a write that began later can be seen first.
  ///
  /// `begin(T&, arguments...)` gives a ticket, such as that number. Exactly one of
  /// `commit(T&, ticket, arguments...)` and `roll_back(T&, ticket)` follows, even if the caller
  /// has crashed. This gives the result of `commit`, or a failure. The rest is as for `write`.
  template <class Begin, class Commit, class RollBack, class... Arguments,
            class Ticket = std::invoke_result_t<Begin&, T&, Arguments&...>,
            class Value = std::invoke_result_t<Commit&, T&, Ticket&, Arguments&...>>
    requires std::invocable<RollBack&, T&, Ticket&>
  [[nodiscard]] StoreResult<Value> transact(Label label, Begin begin, Commit commit,
                                            RollBack roll_back, Arguments... arguments) const {
    require_no_captures<Begin, Commit, RollBack>();
    detail::Call call = begin_write(label, arguments...);
    if (!call.decide_to_hold()) {
      auto both = [begin, commit](T& value, Arguments&... each) -> Value {
        Ticket ticket = std::invoke(begin, value, each...);
        return std::invoke(commit, value, ticket, each...);
      };
      return write_at_once(call, both, arguments...);
    }
    Ticket ticket = std::invoke(begin, *value_, arguments...);
    if (call.traced()) call.describe_result(describe(ticket));
    const auto result = std::make_shared<StoreResult<Value>>(tl::unexpect, StoreFailure{});
    call.hold_open([=, value = value_](bool commits) mutable {
      if (!commits) {
        static_cast<void>(std::invoke(roll_back, *value, ticket));
      } else if constexpr (std::is_void_v<Value>) {
        std::invoke(commit, *value, ticket, arguments...);
        result->emplace();
      } else {
        result->emplace(std::invoke(commit, *value, ticket, arguments...));
      }
    });
    if (!call.finish()) return tl::unexpected(StoreFailure{});
    return std::move(*result);
  }

  /// Shows a law the contents as they are now, with no time taken and no faults.
  [[nodiscard]] const T& peek() const { return *value_; }

  /// Rules an outcome out, for a store that promises it cannot happen.
  Store never(CallOutcome outcome) const {
    detail::forbid(*device_, outcome);
    return *this;
  }

  /// Promises that no transaction stays open for longer. Otherwise the limit is 256 times the
  /// longest usual time of a call.
  Store open_at_most(Duration longest) const {
    detail::limit_holding(*device_, longest);
    return *this;
  }

  /// Makes the store refuse every call of a greater size. That of a write is the sum of `size()`
  /// over its strings and containers, and that of a read is zero, unless `of_size` says otherwise.
  Store refuse_above(std::size_t most) const {
    detail::limit_size(*device_, most);
    return *this;
  }

  /// Gives a handle whose calls have this size: `store.of_size(bytes).write(...)`.
  [[nodiscard]] Store of_size(std::size_t size) const {
    Store sized = *this;
    sized.size_ = size;
    return sized;
  }

 private:
  friend World;
  Store(detail::Device& device, T& value) : device_(&device), value_(&value) {}

  template <class... Steps>
  static void require_no_captures() {
    static_assert(((!std::is_class_v<Steps> || std::is_empty_v<Steps>) && ...),
                  "a write can land late, when captures may dangle: pass them as arguments");
  }

  template <class... Arguments>
  detail::Call begin_write(const Label& label, const Arguments&... arguments) const {
    static_assert((!std::ranges::borrowed_range<Arguments> && ...),
                  "a write can land late, when a view may dangle: pass a string or a vector");
    const std::size_t size = (std::size_t{0} + ... + detail::size_in_call(arguments));
    detail::Call call(*device_, label, {.writes = true}, size_.value_or(size));
    if (call.traced()) call.describe_arguments(detail::describe_each(arguments...));
    return call;
  }

  template <class Change, class... Arguments>
  auto write_at_once(detail::Call& call, Change& change, Arguments&... arguments) const {
    if (call.outcome() == CallOutcome::late) {
      call.land_later([change, ... kept = arguments, value = value_]() mutable {
        static_cast<void>(std::invoke(change, *value, kept...));
      });
    }
    return complete(call, [&] { return std::invoke(change, *value_, arguments...); });
  }

  template <class Effect, class Value = std::invoke_result_t<Effect&>>
  static StoreResult<Value> complete(detail::Call& call, Effect effect) {
    if (call.outcome() != CallOutcome::done && call.outcome() != CallOutcome::unconfirmed) {
      static_cast<void>(call.finish());
    } else if constexpr (std::is_void_v<Value>) {
      effect();
      if (call.finish()) return {};
    } else {
      Value value = effect();
      if (call.traced()) call.describe_result(describe(value));
      if (call.finish()) return StoreResult<Value>(tl::in_place, std::move(value));
    }
    return tl::unexpected(call.failure());
  }

  detail::Device* device_;
  T* value_;
  std::optional<std::size_t> size_;
};

}  // namespace derail
