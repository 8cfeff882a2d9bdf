#pragma once

#include <derail/laws/gate/verify.hpp>

#include <gtest/gtest.h>

namespace derail::laws {

/// `EXPECT_TRUE(obeys_gate_laws<MyGate>());` prints a minimal counterexample if there is one.
template <gate::Gate G>
[[nodiscard]] testing::AssertionResult obeys_gate_laws(const GateSearch& search = {}) {
  const GateReport report = verify_gate<G>(search);
  return testing::AssertionResult(report.verdict.holds()) << to_string(report);
}

}  // namespace derail::laws
