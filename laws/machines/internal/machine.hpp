#pragma once

#include <derail/laws/machines/internal/chooser.hpp>
#include <derail/laws/wire/subject.hpp>

#include <nlohmann/json.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace derail::laws::machines {

using wire::Json;
using Requests = std::vector<Json>;

/// A transcript holds the requests of one case, and the reference model's reply to each.
struct Transcript {
  Requests requests;
  std::vector<Json> replies;
};

/// Chooses the requests of one case. It draws the case's mix of operations and ranges of values
/// when it is made, and aims at boundaries by what it has seen of the reference model's replies.
/// Its picture of the state may be rough, since it judges nothing.
class Machine {
 public:
  virtual ~Machine() = default;

  /// The `reset`, and the requests that most cases need before anything can happen.
  virtual Requests opening(Chooser& draw) const = 0;

  /// One request, or a few that belong together. `step` counts the calls.
  virtual Requests next(Chooser& draw, std::size_t step) const = 0;

  /// Requests that bring all hidden state into view.
  virtual Requests closing() const = 0;

  /// Does the same more thoroughly, for a case that has failed. Each round may use what the replies
  /// to the last one showed, and an empty round is the end.
  virtual Requests inspection(std::size_t round) const {
    return round == 0 ? closing() : Requests();
  }

  /// The precondition: false where the contract leaves a request undefined and the reference
  /// model would answer it all the same.
  virtual bool allows(const Json& /*request*/) const { return true; }

  virtual void observe(const Json& request, const Json& reply) = 0;
};

/// An argument that counts requests of some op, so that it must fall when one of them is dropped.
struct Tally {
  std::string_view op;
  std::string_view argument;
};

/// All that the search and the shrinker know of one component.
struct Grammar {
  /// The case's number brings in the long cases, which are too costly to leave to chance.
  std::unique_ptr<Machine> (*make_machine)(Chooser& draw, std::uint64_t case_number);

  std::vector<std::string_view> optional_arguments;
  /// Arguments that may hold any text.
  std::vector<std::string_view> text_arguments;
  /// Those of them that usually hold a number.
  std::vector<std::string_view> decimal_arguments;
  std::vector<Tally> tallies;

  /// Mends references to things that the `dropped` requests created. It may drop more.
  void (*renumber)(Transcript& original, std::vector<bool>& dropped) = nullptr;
  /// Each gives simpler forms of a case that only this component has.
  std::vector<std::vector<Requests> (*)(const Transcript& original)> variants;
};

Grammar gate_grammar();
Grammar router_grammar();
Grammar broker_grammar();
Grammar projector_grammar();
Grammar coverage_grammar();

// Building requests through these keeps the library's templates out of each machine.

/// {"op": name}
Json op(std::string_view name);
/// {"op": name, argument: value}
Json op(std::string_view name, const char* argument, Json value);
Requests just(Json request);

const std::string& op_of(const Json& request);
bool succeeded(const Json& reply);

/// `requests` without the one at `index`.
Requests without(Requests requests, std::size_t index);

}  // namespace derail::laws::machines
