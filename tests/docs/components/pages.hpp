#pragma once

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>
#include <string>

namespace derail::manual {

/// Whether a page of docs/ has a block that holds exactly these lines.
inline testing::AssertionResult shows(const std::string& page, const std::string& lines) {
  std::ostringstream text;
  text << std::ifstream(DOCS_FOLDER "/" + page).rdbuf();
  const bool found =
      !lines.empty() && text.str().find("```\n" + lines + "```") != std::string::npos;
  return testing::AssertionResult(found) << page << " should show:\n" << lines;
}

/// What an example prints. Like a program, it gives 0 if all went well.
inline std::string output_of(int (*example)()) {
  testing::internal::CaptureStdout();
  const int status = example();
  std::string output = testing::internal::GetCapturedStdout();
  EXPECT_EQ(status, 0);
  return output;
}

}  // namespace derail::manual
