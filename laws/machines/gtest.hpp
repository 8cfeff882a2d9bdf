#pragma once

#include <derail/laws/machines/check.hpp>

#include <gtest/gtest.h>

#include <concepts>

namespace derail::laws {

/// Runs `check` as a GoogleTest assertion, whose failure prints a shrunk history for each cause:
///
///     EXPECT_TRUE(matches_reference(Component::coverage, *subject));
template <std::derived_from<wire::Subject> Subject>
testing::AssertionResult matches_reference(Component component, Subject& subject,
                                           const CheckOptions& options = {}) {
  const CheckResult result = check(component, subject, options);
  if (result.inconclusive) {
    return testing::AssertionFailure() << "this proved nothing: " << *result.inconclusive;
  }
  if (!result.failure) return testing::AssertionSuccess() << result.requests << " replies match";
  testing::AssertionResult failed = testing::AssertionFailure();
  failed << "the " << to_string(component) << " differs from its reference model (seed "
         << options.seed << ")\n";
  for (const Counterexample& cause : result.causes) {
    if (!cause.known_until) failed << "\n" << cause.cause << "\n\n" << to_string(cause);
  }
  return failed;
}

}  // namespace derail::laws
