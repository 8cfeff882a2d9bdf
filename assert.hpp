#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

// Assertions of derail's own invariants. This header stands above `sim` and `model`, which both use
// it and do not know each other. A mistake that a user can make is never an assertion: it throws,
// or breaks a law.
namespace derail::detail {

/// A process that exits with this status after printing this line was ended by a bug in derail,
/// and not by the code under test.
inline constexpr int broken_invariant_status = 3;
inline constexpr std::string_view broken_invariant_line = "derail has a bug: this does not hold:";

/// Exits without throwing, because the code under test could catch an exception and go on.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail_assertion(const char* condition,
                                                                  const char* file, int line) {
  std::fprintf(stderr, "%.*s %s (%s:%d)\n", static_cast<int>(broken_invariant_line.size()),
               broken_invariant_line.data(), condition, file, line);
  std::_Exit(broken_invariant_status);
}

}  // namespace derail::detail

/// States an invariant that is cheap enough to check in every build.
#define DERAIL_ASSERT(...)                             \
  (__builtin_expect(static_cast<bool>(__VA_ARGS__), 1) \
       ? void()                                        \
       : ::derail::detail::fail_assertion(#__VA_ARGS__, __FILE_NAME__, __LINE__))

/// States an invariant that is costly, or lies on the path of every event. Only builds that define
/// DERAIL_SLOW_ASSERTIONS check it, as the sanitized one does. The others still compile it.
#ifdef DERAIL_SLOW_ASSERTIONS
#define DERAIL_SLOW_ASSERT(...) DERAIL_ASSERT(__VA_ARGS__)
#else
#define DERAIL_SLOW_ASSERT(...) (true ? void() : DERAIL_ASSERT(__VA_ARGS__))
#endif
