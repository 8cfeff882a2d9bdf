#include <derail/laws/router/checkers.hpp>
#include <derail/laws/router/subject.hpp>
#include <derail/model/router/projection_router.hpp>

#include "laws/cursor/conversation.hpp"
#include "laws/cursor/verdicts.hpp"

namespace derail::laws {
namespace {

constexpr Compute pair{ComputeId{1}, 2};
constexpr Compute rival{ComputeId{2}, 2};

TEST(WholeComputes, AllowRedeliveries) {
  WholeComputes computes;
  for (const std::uint64_t sequence : {0, 0, 1})
    EXPECT_HOLDS(computes.accepted({5, sequence}, pair));
  EXPECT_HOLDS(computes.check_complete());
  EXPECT_HOLDS(computes.accepted({9, 0}, rival));
  EXPECT_HOLDS(computes.accepted({5, 1}, pair));
  EXPECT_EQ(cause_of(computes.accepted({7, 0}, pair)), cause::out_of_order);
}

TEST(WholeComputes, CatchAMergeALostHeadAndALostTail) {
  WholeComputes computes;
  EXPECT_EQ(told(computes.accepted({5, 1}, pair)),
            "event lost: 5.0 is accepted; 5.1 was accepted first");
  EXPECT_HOLDS(computes.accepted({5, 0}, pair));
  EXPECT_EQ(told(computes.accepted({5, 1}, rival)),
            "computes merged: tick 5 holds only compute 1; 5.1 came from compute 2");
  EXPECT_EQ(
      told(computes.accepted({6, 0}, rival)),
      "batch tail lost: tick 5 holds all 2 events of compute 1; it got 1 before tick 6 began");
  EXPECT_EQ(cause_of(computes.check_complete()), cause::tail_lost);
}

TEST(SingleWriter, CatchesASharedTermAndAStaleOne) {
  SingleWriter writers;
  EXPECT_HOLDS(writers.wrote("a", 0));
  EXPECT_HOLDS(writers.wrote("b", 2));
  EXPECT_HOLDS(writers.wrote("b", 2));
  EXPECT_EQ(told(writers.wrote("a", 0)),
            "two writers: only b writes, in term 2; a wrote in term 0");
  EXPECT_EQ(cause_of(writers.wrote("a", 2)), cause::two_writers);
}

constexpr const char* reset = R"({"op":"reset","component":"router"})";

TEST(RouterSubjects, AnswerEachOpAndRefuseTheRest) {
  const std::vector<Exchange> exchanges{
      {reset, R"({"ok":null})"},
      {R"({"op":"register","observes":[1],"tracks":false})", R"({"ok":null})"},
      {R"({"op":"register","observes":[1],"last_applied":[1,0]})", R"({"ok":null})"},
      {R"({"op":"drain","fail":[0],"error":"MissingRow"})", R"({"err":"MissingRow"})"},
      {R"({"op":"promote"})", R"({"ok":null})"},
      {R"({"op":"dispatch","tick":1,"sequence":0,"type":1,"payload":""})", R"({"ok":1})"},
      {R"({"op":"dispatch","tick":1,"sequence":1,"type":1,"payload":"","fail":[1]})",
       R"({"err":"Storage","message":"injected"})"},
      {R"({"op":"dispatch","tick":18446744073709551615,"sequence":0,"type":1,"payload":""})",
       R"({"err":"SequenceGap","last":[1,1],"incoming":[18446744073709551615,0]})"},
      {R"({"op":"restart"})", R"({"ok":null})"},
      {R"({"op":"auto_promote","policy":"after_60min","down_ms":18446744073709551615,
           "health":["Healthy","Healthy"],"threshold_ready":false})",
       R"({"ok":"Promote"})"},
      {R"({"op":"inspect"})", R"({"ok":{"state":"Passive","events":[[0,1,0],[0,1,1],[1,1,1]],
           "notices":[[0,"Draining"],[0,"Active"],[1,"Active"]]}})"}};
  for (const auto make : {router_subject, router_reference_subject}) {
    EXPECT_THROW(ask(*make(), R"({"op":"promote"})"), wire::MalformedRequest);
    expect_conversation(*make(), exchanges,
                        {"7", "{}", R"({"op":"pop"})", R"({"op":"reset","component":"gate"})",
                         R"({"op":"promote","fail":[2]})", R"({"op":"promote","error":"storage"})",
                         R"({"op":"register","observes":[4294967296]})",
                         R"({"op":"register","observes":[],"last_applied":[1]})"});
  }
}

TEST(RouterSubjects, TakeAUsersRouter) {
  struct Boastful : router::RouterWrapper {
    Boastful() : RouterWrapper(std::make_shared<router::ProjectionRouter>()) {}
    [[nodiscard]] router::State state() const override { return router::State::active; }
  };
  const auto subject = router_subject_for<Boastful>();
  ask(*subject, reset);
  EXPECT_EQ(ask(*subject, R"({"op":"inspect"})")["ok"]["state"], "Active");
}

}  // namespace
}  // namespace derail::laws
