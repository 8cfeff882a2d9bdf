#pragma once

#include <derail/sim/engine/verdict.hpp>
#include <derail/sim/world/trace/describe.hpp>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace derail {

namespace detail {
class Judge;

/// The verdict of a check that only said false.
Verdict plain_failure();
}  // namespace detail

/// A function that says whether a law holds: a bool, or a Verdict that also says why not.
template <class F>
concept Check =
    std::same_as<std::invoke_result_t<F&>, bool> || std::same_as<std::invoke_result_t<F&>, Verdict>;

/// A law that nodes check as things happen, from World::always. Breaking it ends the run there.
/// Code of a node that has crashed, such as a destructor, cannot break one.
class Law {
 public:
  /// Breaks the law unless the verdict holds.
  void check(const Verdict& verdict) const {
    *checked_ = true;
    if (!verdict.holds()) [[unlikely]]
      report(verdict);
  }

  /// Breaks the law if the two differ. `cause` is a few stable words, such as "event skipped".
  template <class Expected, class Actual>
  void check_equal(std::string_view cause, const Expected& expected, const Actual& actual) const {
    *checked_ = true;
    if constexpr (std::integral<Actual>) observe(actual);
    if (!(expected == actual)) [[unlikely]]
      fail_unequal(cause, expected, actual);
  }

  /// Breaks the law.
  void fail(std::string cause, std::string expected, std::string actual) const {
    report(broken(std::move(cause), std::move(expected), std::move(actual)));
  }

  /// Adds values to the run's digest, so that two runs which differ in them are told apart.
  void observe(std::integral auto... values) const {
    (observe_word(static_cast<std::uint64_t>(values)), ...);
  }

 private:
  friend detail::Judge;
  Law(detail::Judge& judge, bool& checked, std::string_view name)
      : judge_(&judge), checked_(&checked), name_(name) {}

  [[gnu::noinline]] void fail_unequal(std::string_view cause, const auto& expected,
                                      const auto& actual) const {
    fail(std::string(cause), describe(expected), describe(actual));
  }
  void report(const Verdict& verdict) const;
  void observe_word(std::uint64_t word) const;

  detail::Judge* judge_;
  bool* checked_;
  std::string_view name_;
};

/// Something that some run of a campaign must reach, from World::sometimes.
/// A search also aims faults at the moments when one is reached.
class Probe {
 public:
  void reach() const;
  void reach_if(bool condition) const {
    if (condition) reach();
  }

 private:
  friend detail::Judge;
  Probe(detail::Judge& judge, std::size_t index) : judge_(&judge), index_(index) {}

  detail::Judge* judge_;
  std::size_t index_;
};

}  // namespace derail
