#include <derail/laws/gate/subject.hpp>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <string>
#include <utility>
#include <vector>

namespace derail::laws {
namespace {

using wire::Json;

void expect_replies(const std::vector<std::pair<std::string, std::string>>& exchanges) {
  for (const auto make : {gate_subject, gate_reference_subject}) {
    const auto subject = make();
    for (const auto& [request, reply] : exchanges) {
      EXPECT_EQ(subject->answer(Json::parse(request)).dump(), Json::parse(reply).dump()) << request;
    }
  }
}

std::string reset(const std::string& gate) {
  return R"({"op":"reset","component":"gate","label":1,"gate":)" + gate + "}";
}

constexpr const char* done = R"({"ok":null})";

TEST(GateSubject, CarriesAllSixtyFourBits) {
  expect_replies({
      {reset(R"("quorum")"), done},
      {R"({"op":"insert","stamp":[18446744073709551615,65535,65535,4294967295],"dep":0,
           "id":18446744073709551615})",
       done},
      {R"({"op":"insert","stamp":[0,0,0,0],"dep":0,"id":-1})", done},
      {R"({"op":"try_insert","stamp":[0,0,0,1],"dep":0,"id":3,"capacity":2})",
       R"({"err":"AtCapacity","id":3,"capacity":2})"},
      {R"({"op":"pop"})", R"({"ok":-1})"},
      {R"({"op":"state"})",
       R"({"ok":{"pending_len":1,"frontier":[18446744073709551615],"progress":[[0,1]]}})"},
  });
}

TEST(GateSubject, ServesEveryPair) {
  struct Part {
    std::string name;
    std::string dep;
  };
  // Each part takes a dep that the others refuse or hold.
  const std::vector<Part> parts{
      {R"("causal")", "[[2,1]]"}, {R"("fifo")", "1"}, {R"("quorum")", "0"}};
  for (const Part& left : parts) {
    for (const Part& right : parts) {
      expect_replies({
          {reset("[" + left.name + "," + right.name + "]"), done},
          {R"({"op":"insert","stamp":[0,0,0,2],"id":7,"dep":[)" + left.dep + "," + right.dep + "]}",
           done},
          {R"({"op":"pop"})", R"({"ok":7})"},
          {R"({"op":"state"})",
           R"({"ok":{"pending_len":0,"frontier":[],"progress":[[[2,1]],[[2,1]]]}})"},
      });
    }
  }
}

TEST(GateSubject, ServesEpochs) {
  expect_replies({
      {reset(R"("epoch")"), done},
      {R"({"op":"adopt_epoch","address":[2,1,3]})", done},
      {R"({"op":"adopt_epoch","address":[2,1,4]})", R"({"err":"EpochConflict"})"},
      {R"({"op":"state"})", R"({"ok":{"pending_len":0,"frontier":[],"progress":[2,1,3]}})"},
      {R"({"op":"check_laws","lower":[1,1,1],"upper":null,"sender":1,"dep":[1,1,1]})",
       R"({"err":"ProgressDescends"})"},
  });
}

TEST(GateSubject, RefusesWhatTheProtocolDoesNotDefineAndChangesNothing) {
  const auto subject = gate_subject();
  const Json state = {{"op", "state"}};
  EXPECT_THROW(subject->answer(state), wire::MalformedRequest);
  const Json insert = Json::parse(R"({"op":"insert","stamp":[0,0,0,1],"dep":[[[1,1]],1],"id":1})");
  subject->answer(Json::parse(reset(R"(["causal","fifo"])")));
  subject->answer(insert);
  const Json before = subject->answer(state);

  for (const char* patch : {
           "null",
           "[]",
           "3",
           R"({"op":null})",
           R"({"op":4})",
           R"({"op":"peek"})",
           R"({"stamp":[0,0,1]})",
           R"({"stamp":[0,65536,0,1]})",
           R"({"stamp":[-1,0,0,1]})",
           R"({"stamp":{"a":0,"b":0,"c":0,"d":1}})",
           R"({"id":1.5})",
           R"({"id":null})",
           R"({"dep":1})",
           R"({"dep":[1,1]})",
           R"({"dep":[[],"1"]})",
           R"({"dep":[[[1,0]],1]})",
           R"({"dep":[[[2,1],[1,1]],1]})",
           R"({"dep":[[[1,1],[1,2]],1]})",
           R"({"dep":[[[1]],1]})",
           R"({"op":"try_insert"})",
           R"({"op":"try_insert","capacity":0})",
           R"({"op":"adopt_epoch","address":[1,1,1]})",
           R"({"op":"check_laws","lower":[[],[]],"upper":[],"sender":1})",
           R"({"op":"reset","component":"router","gate":"fifo"})",
           R"({"op":"reset","component":"gate","gate":"lifo"})",
           R"({"op":"reset","component":"gate","gate":["fifo","epoch"]})",
           R"({"op":"reset","component":"gate","gate":[["fifo","fifo"],"fifo"]})",
       }) {
    Json request = insert;
    request.merge_patch(Json::parse(patch));
    EXPECT_THROW(subject->answer(request), wire::MalformedRequest) << patch;
  }
  EXPECT_EQ(subject->answer(state), before);

  subject->answer(Json::parse(reset(R"("epoch")")));
  for (const Json& address : Json::parse("[null, [0,1,1], [1,1,0], [1,1]]")) {
    EXPECT_THROW(subject->answer({{"op", "adopt_epoch"}, {"address", address}}),
                 wire::MalformedRequest);
  }
}

TEST(GateSubject, RefusesDeepNesting) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_THROW(gate_subject()->answer(Json::parse(reset(deep))), wire::MalformedRequest);
}

}  // namespace
}  // namespace derail::laws
