#include <derail/laws/machines/internal/state_machine.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <rapidcheck/Assertions.h>
#include <rapidcheck/Gen.h>
#include <rapidcheck/state.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

namespace derail::laws::machines {
namespace {

/// A case so far: what the machine has seen of it, and the reference's replies.
struct Progress {
  std::function<std::unique_ptr<Machine>()> new_machine;
  wire::Subject* reference = nullptr;
  const Omissions* omissions = nullptr;
  std::unique_ptr<Machine> machine = new_machine();
  std::size_t steps = 0;
  bool open = false;
  std::vector<Json> replies;
};

/// RapidCheck's model is a handle, so that what it learns while generating outlives it and the
/// reference need not answer the case a second time.
using Model = std::shared_ptr<Progress>;
using Command = rc::state::Command<Model, Requests>;

// Running a step writes its requests into a case, and not straight to the
// subject, so that a whole case can be on its way to another program at once.
class Step final : public Command {
 public:
  explicit Step(Requests requests) : requests_(std::move(requests)) {}

  void checkPreconditions(const Model& model) const override {
    for (const Json& request : requests_) {
      if (wire::is_reset(request)) return;
      if (!model->open || !model->machine->allows(request)) RC_DISCARD("undefined here");
    }
  }

  void apply(Model& model) const override {
    for (const Json& request : requests_) {
      if (model->steps > 0 && wire::is_reset(request)) model->machine = model->new_machine();
      const Json& reply = model->replies.emplace_back(model->reference->answer(request));
      model->open = !wire::ends_case(request, reply);
      model->machine->observe(request, reply);
    }
    ++model->steps;
  }

  /// A step runs once, after it has been applied, so it gives its requests away.
  void run(const Model& /*model*/, Requests& sent) const override {
    std::ranges::move(requests_, std::back_inserter(sent));
  }

 private:
  mutable Requests requests_;
};

using SharedStep = std::shared_ptr<const Command>;

rc::Gen<SharedStep> next_step(const Model& model) {
  return [model](const rc::Random& random, int /*size*/) {
    Chooser draw(random);
    Requests requests;
    if (model->steps == 0) requests = model->machine->opening(draw);
    if (model->open) requests = model->machine->next(draw, model->steps);
    requests = model->omissions->filter(std::move(requests));
    return rc::shrinkable::just(SharedStep(std::make_shared<const Step>(std::move(requests))));
  };
}

void perform(const Command& step, Model& model, Requests& sent) {
  step.apply(model);
  step.run(model, sent);
}

Grammar grammar_of(Component component) {
  switch (component) {
    case Component::gate: return gate_grammar();
    case Component::router: return router_grammar();
    case Component::broker: return broker_grammar();
    case Component::projector: return projector_grammar();
    case Component::coverage: return coverage_grammar();
  }
  throw std::invalid_argument("no such component");
}

}  // namespace

StateMachine::StateMachine(Component component, const std::vector<std::string>& without)
    : grammar_(grammar_of(component)),
      omissions_(component, without),
      reference_(reference_subject(component)) {}

Transcript StateMachine::generate(std::uint64_t seed, std::uint64_t& case_number) {
  constexpr int most_tries = 1'000;
  for (int tries = 0; tries < most_tries; ++tries) {
    Transcript drawn = draw_case(seed, case_number++);
    if (!drawn.requests.empty()) return drawn;
  }
  throw InputError("so many features are left out that there is nothing to check");
}

Transcript StateMachine::draw_case(std::uint64_t seed, std::uint64_t case_number) {
  rc::Random random({seed, case_number, 0, 0});
  const rc::Random profile = random.split();
  const auto new_machine = [&] {
    Chooser draw(profile);
    return grammar_.make_machine(draw, case_number);
  };
  Model model;
  const auto new_model = [&] {
    return model = std::make_shared<Progress>(Progress{new_machine, reference_.get(), &omissions_});
  };
  // RapidCheck takes a number of steps up to this size.
  const int size = Chooser(random.split()).pick({12, 25, 40, 40, 60, 60, 100, 200});
  const auto steps = rc::state::gen::commands(new_model, next_step)(random, size).value();

  Requests requests;
  for (const auto& step : steps) step->run(model, requests);
  if (model->open) perform(Step(omissions_.filter(model->machine->closing())), model, requests);
  return {std::move(requests), std::move(model->replies)};
}

std::optional<Transcript> StateMachine::replay(Requests requests, bool inspect) {
  if (omissions_.are_used_by(requests)) return std::nullopt;
  const auto new_machine = [&] {
    Chooser draw{rc::Random()};
    return grammar_.make_machine(draw, 0);
  };
  Model model = std::make_shared<Progress>(Progress{new_machine, reference_.get(), &omissions_});
  Requests sent;
  try {
    for (Json& request : requests) {
      const Step step(just(std::move(request)));
      if (!rc::state::isValidCommand(step, model)) return std::nullopt;
      perform(step, model, sent);
    }
  } catch (const wire::MalformedRequest&) {
    return std::nullopt;
  }
  if (inspect && !model->open) return std::nullopt;
  for (std::size_t round = 0; inspect && model->open; ++round) {
    Requests more = model->machine->inspection(round);
    if (more.empty()) break;
    perform(Step(omissions_.filter(std::move(more))), model, sent);
  }
  return Transcript{std::move(sent), std::move(model->replies)};
}

Requests StateMachine::remaining(Transcript original, std::vector<bool> dropped) const {
  if (grammar_.renumber != nullptr) grammar_.renumber(original, dropped);
  Requests kept;
  for (std::size_t i = 0; i < dropped.size(); ++i) {
    if (!dropped[i]) kept.push_back(std::move(original.requests[i]));
  }
  return kept;
}

}  // namespace derail::laws::machines
