#pragma once

#include <derail/sim/engine/label.hpp>
#include <derail/sim/world/trace/describe.hpp>

#include <tl/expected.hpp>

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

/// All that a caller learns of a failed store call. A write may still have taken effect, or may
/// take effect later.
struct StoreFailure {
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
  Call(Device& device, const Label& label, CallShape shape);

  [[nodiscard]] CallOutcome outcome() const { return outcome_; }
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

  /// The node may crash or pause in here too. Gives false if the caller is to see a failure.
  [[nodiscard]] bool finish();

 private:
  Device& device_;
  Label label_;
  bool writes_;
  bool traced_ = false;
  bool began_ = false;
  CallOutcome outcome_ = CallOutcome::refused;
  CallFate fate_{};
  Duration slow_{};
  std::optional<Duration> how_long_;
};

void forbid(Device& device, CallOutcome outcome);

}  // namespace detail

/// A handle to a T that stands for a database or service: it survives crashes, its calls take
/// time and can fail, and a node can crash or pause on either side of one. World::store makes
/// one. Each call is atomic. In a handler, which cannot block, a call takes no time.
template <class T>
class Store {
 public:
  /// Gives `query(const T&, arguments...)`, or a failure.
  template <class Query, class... Arguments>
    requires std::invocable<Query&, const T&, const Arguments&...>
  [[nodiscard]] auto read(Label label, Query query, const Arguments&... arguments) const {
    detail::Call call(*device_, label, {.writes = false});
    if (call.traced()) call.describe_arguments(detail::describe_each(arguments...));
    return complete(call, [&] { return std::invoke(query, peek(), arguments...); });
  }

  /// Gives `change(T&, arguments...)`, or a failure. A write can land after its caller has gone,
  /// so it keeps copies of its arguments, and `change` is a member function or captures nothing.
  template <class Change, class... Arguments>
    requires std::invocable<Change&, T&, Arguments&...>
  [[nodiscard]] auto write(Label label, Change change, Arguments... arguments) const {
    static_assert(!std::is_class_v<Change> || std::is_empty_v<Change>,
                  "a write can land late, when captures may dangle: pass them as arguments");
    static_assert((!std::ranges::borrowed_range<Arguments> && ...),
                  "a write can land late, when a view may dangle: pass a string or a vector");
    detail::Call call(*device_, label, {.writes = true});
    if (call.traced()) call.describe_arguments(detail::describe_each(arguments...));
    if (call.outcome() == CallOutcome::late) {
      call.land_later([=, value = value_]() mutable {
        static_cast<void>(std::invoke(change, *value, arguments...));
      });
    }
    return complete(call, [&] { return std::invoke(change, *value_, arguments...); });
  }

  /// Shows a law the contents as they are now, with no time taken and no faults.
  [[nodiscard]] const T& peek() const { return *value_; }

  /// Rules an outcome out, for a store that promises it cannot happen.
  Store never(CallOutcome outcome) const {
    detail::forbid(*device_, outcome);
    return *this;
  }

 private:
  friend World;
  Store(detail::Device& device, T& value) : device_(&device), value_(&value) {}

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
    return tl::unexpected(StoreFailure{});
  }

  detail::Device* device_;
  T* value_;
};

}  // namespace derail
