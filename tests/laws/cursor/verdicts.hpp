#pragma once

#include <derail/sim/engine/verdict.hpp>

#include <gtest/gtest.h>

#include <string>

namespace derail::laws {

/// "holds", or "cause: expected; actual".
inline std::string told(const Verdict& verdict) {
  if (verdict.holds()) return "holds";
  const auto& [cause, expected, actual] = verdict.violation();
  return cause + ": " + expected + "; " + actual;
}

inline std::string cause_of(const Verdict& verdict) {
  return verdict.holds() ? "holds" : verdict.violation().cause;
}

#define EXPECT_HOLDS(verdict) EXPECT_EQ(::derail::laws::told(verdict), "holds")

}  // namespace derail::laws
