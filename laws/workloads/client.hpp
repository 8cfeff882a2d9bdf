#pragma once

#include <derail/laws/workloads/answer.hpp>
#include <derail/laws/workloads/workloads.hpp>
#include <derail/sim/world/world.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// C++ nodes as clients of a workload.
namespace derail::workloads {
namespace detail {

template <class Workload>
using Answerer = std::function<Answer<typename Workload::Reply>(const typename Workload::Request&)>;

/// Makes a client's requests, for one life of its node. It never returns.
template <class Workload>
using Serve = std::function<void(Node&, const Answerer<Workload>&)>;

/// Makes a node a client of the world's workload of this kind, which the first client sets up.
template <class Workload>
Serve<Workload> join(World& world, Address client, const std::vector<std::string>& without);

template <class Logic, class Request>
concept Answers = requires(Logic& logic, const Request& request) { logic.answer(request); };

template <class Logic, class... Requests>
std::vector<std::string> ops_lacked(const std::variant<Requests...>* /*all*/) {
  static_assert((Answers<Logic, Requests> || ...),
                "a client needs a public `answer` for some request of its workload");
  std::vector<std::string> ops;
  ((Answers<Logic, Requests> ? void() : void(ops.emplace_back(Requests::op))), ...);
  return ops;
}

template <class Reply, class Logic, class Request>
Answer<Reply> answer_with(Logic& logic, const Request& request) {
  if constexpr (Answers<Logic, Request>) {
    Answer<typename Request::Reply> answer = logic.answer(request);
    if (!answer) return fail(std::move(answer.error()));
    return Reply(std::in_place_type<typename Request::Reply>, std::move(*answer));
  } else {
    return refused();
  }
}

}  // namespace detail

/// Adds a node that is a client of the workload: Log, Kv, Queue, Broadcast or Coverage. All of a
/// world's clients of one workload, programs included, are judged together.
///
/// The node is an object, built as `Logic(Node&, arguments...)` at each start. For each request
/// that it serves it has a function such as `Answer<Done> answer(const Log::Append&)`, and the
/// others are left out. These are called one at a time from a task, and may block. If one takes
/// longer than `reply_timeout`, its request is in doubt and the node is restarted.
template <class Workload, class Logic, class... Arguments>
  requires std::constructible_from<Logic, Node&, Arguments...>
Address add_client(World& world, std::string_view name, Arguments... arguments) {
  using Request = typename Workload::Request;
  const auto main = [serve = detail::join<Workload>(
                         world, world.address(name),
                         detail::ops_lacked<Logic>(static_cast<const Request*>(nullptr)))](
                        Node& self, Arguments... fresh) {
    Logic logic(self, std::move(fresh)...);
    const auto answer = [&logic](const auto& request) {
      return detail::answer_with<typename Workload::Reply>(logic, request);
    };
    serve(self, [&answer](const Request& request) { return std::visit(answer, request); });
  };
  return world.add_node(name, main, std::move(arguments)...);
}

}  // namespace derail::workloads
