#pragma once

#include <derail/laws/components/component.hpp>

#include <gtest/gtest.h>

#include <string>

namespace derail::laws {

/// The shell command for the Python implementation in peer/, with a mutation's name or `--list`.
inline std::string peer_command(const std::string& argument = "") {
  return "PYTHONPATH='" PEER_FOLDER "' python3 -B -S -m peer " + argument;
}

inline std::string component_test_name(const testing::TestParamInfo<Component>& info) {
  return std::string(to_string(info.param));
}

}  // namespace derail::laws
