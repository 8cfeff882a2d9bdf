#include <derail/laws/machines/internal/state_machine.hpp>
#include <derail/laws/wire/internal/lines.hpp>

#include <rapidcheck/Assertions.h>
#include <rapidcheck/Gen.h>
#include <rapidcheck/state.h>

#include <stdexcept>

namespace derail::laws::machines {
namespace {

struct Model {
  std::function<std::unique_ptr<Machine>()> new_machine;
  wire::Subject* reference = nullptr;
  std::unique_ptr<Machine> machine = new_machine();
  std::size_t steps = 0;
  bool open = false;
  /// Where the reference's replies go, if they are wanted.
  std::vector<Json>* replies = nullptr;
};

using Command = rc::state::Command<Model, Requests>;

// Running a step writes its requests into a case, and not straight to the
// subject, so that a whole case can be on its way to another program at once.
class Step final : public Command {
 public:
  explicit Step(Requests requests) : requests_(std::move(requests)) {}

  void checkPreconditions(const Model& model) const override {
    for (const Json& request : requests_) {
      if (wire::is_reset(request)) return;
      if (!model.open || !model.machine->allows(request)) RC_DISCARD("undefined here");
    }
  }

  void apply(Model& model) const override {
    for (const Json& request : requests_) {
      if (model.steps > 0 && wire::is_reset(request)) model.machine = model.new_machine();
      Json reply = model.reference->answer(request);
      model.open = !wire::ends_case(request, reply);
      model.machine->observe(request, reply);
      if (model.replies != nullptr) model.replies->push_back(std::move(reply));
    }
    ++model.steps;
  }

  void run(const Model& /*model*/, Requests& sent) const override {
    sent.insert(sent.end(), requests_.begin(), requests_.end());
  }

 private:
  Requests requests_;
};

using SharedStep = std::shared_ptr<const Command>;

rc::Gen<SharedStep> next_step(const Model& model) {
  return [&model](const rc::Random& random, int /*size*/) {
    Draw draw(random);
    Requests requests;
    if (model.steps == 0) requests = model.machine->opening(draw);
    if (model.open) requests = model.machine->next(draw, model.steps);
    return rc::shrinkable::just(SharedStep(std::make_shared<const Step>(std::move(requests))));
  };
}

void perform(const Command& step, Model& model, Requests& sent) {
  step.run(model, sent);
  step.apply(model);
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

Json op(std::string_view name) {
  Json request;
  request["op"] = name;
  return request;
}

Json op(std::string_view name, const char* argument, Json value) {
  Json request = op(name);
  request[argument] = std::move(value);
  return request;
}

Requests just(Json request) {
  Requests requests;
  requests.push_back(std::move(request));
  return requests;
}

const std::string& op_of(const Json& request) {
  return request.at("op").get_ref<const std::string&>();
}

bool succeeded(const Json& reply) { return reply.contains("ok"); }

Requests without(Requests requests, std::size_t index) {
  requests.erase(requests.begin() + static_cast<std::ptrdiff_t>(index));
  return requests;
}

StateMachine::StateMachine(Component component)
    : grammar_(grammar_of(component)), reference_(reference_subject(component)) {}

Case StateMachine::generate(std::uint64_t seed, std::uint64_t case_number) {
  rc::Random random({seed, case_number, 0, 0});
  const rc::Random profile = random.split();
  const auto new_model = [&] {
    return Model{[&] {
                   Draw draw(profile);
                   return grammar_.make_machine(draw, case_number);
                 },
                 reference_.get()};
  };
  // RapidCheck takes a number of steps up to this size.
  const int size = Draw(random.split()).pick({12, 25, 40, 40, 60, 60, 100, 200});
  const auto steps = rc::state::gen::commands(new_model, next_step)(random, size).value();

  Case generated;
  Model model = new_model();
  model.replies = &generated.replies;
  for (const auto& step : steps) perform(*step, model, generated.requests);
  if (model.open) perform(Step(model.machine->closing()), model, generated.requests);
  return generated;
}

std::optional<Case> StateMachine::replay(Requests requests) {
  Case replayed;
  Model model{[&] {
                Draw draw{rc::Random()};
                return grammar_.make_machine(draw, 0);
              },
              reference_.get()};
  model.replies = &replayed.replies;
  try {
    for (Json& request : requests) {
      const Step step(just(std::move(request)));
      if (!rc::state::isValidCommand(step, model)) return std::nullopt;
      perform(step, model, replayed.requests);
    }
  } catch (const wire::MalformedRequest&) {
    return std::nullopt;
  }
  return replayed;
}

}  // namespace derail::laws::machines
