#pragma once

#include <derail/laws/machines/check.hpp>

#include <gtest/gtest.h>

#include <concepts>

namespace derail::laws {

/// Runs `check` as a GoogleTest assertion, whose failure prints the shrunk history:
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
  return testing::AssertionFailure()
         << "the " << to_string(component) << " differs from its reference model (seed "
         << options.seed << ")\n"
         << to_string(*result.failure);
}

}  // namespace derail::laws
