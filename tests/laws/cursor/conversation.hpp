#pragma once

#include <derail/laws/wire/subject.hpp>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <initializer_list>
#include <string>
#include <vector>

namespace derail::laws {

struct Exchange {
  const char* request;
  const char* reply;
};

inline wire::Json ask(wire::Subject& subject, const char* request) {
  return subject.answer(wire::Json::parse(request));
}

/// Plays the exchanges. Before each, it sends every way to spoil one of its arguments, and all of
/// `undefined`: the subject must refuse them, and the replies show that they changed nothing.
inline void expect_conversation(wire::Subject& subject, const std::vector<Exchange>& exchanges,
                                std::initializer_list<const char*> undefined) {
  const wire::Json spoilers = wire::Json::parse(R"([null, 1.5, {}, [[]], 1e30])");
  for (const auto& [text, reply] : exchanges) {
    const wire::Json request = wire::Json::parse(text);
    for (const auto& argument : request.items()) {
      for (const wire::Json& spoiler : spoilers) {
        wire::Json spoilt = request;
        spoilt[argument.key()] = spoiler;
        EXPECT_THROW(subject.answer(spoilt), wire::MalformedRequest) << spoilt;
      }
    }
    for (const char* other : undefined) {
      EXPECT_THROW(ask(subject, other), wire::MalformedRequest) << other;
    }
    EXPECT_EQ(subject.answer(request), wire::Json::parse(reply)) << text;
  }
  const std::string deep = std::string(50'000, '[') + std::string(50'000, ']');
  EXPECT_THROW(ask(subject, deep.c_str()), wire::MalformedRequest);
}

}  // namespace derail::laws
