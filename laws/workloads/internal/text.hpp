#pragma once

#include <derail/laws/wire/subject.hpp>
#include <derail/laws/workloads/answer.hpp>
#include <derail/laws/workloads/workloads.hpp>

#include <array>
#include <string>
#include <string_view>
#include <variant>

// The requests and replies of the workloads, as JSON and in words.
namespace derail::workloads {

/// Makes a user's text fit for one line of a report: short, and with no control characters.
std::string printable(std::string_view text);

std::string in_words(const Cursor& cursor);

/// Each workload has this law beside its own.
std::string shape_law_of(std::string_view workload);

template <class Request>
inline constexpr std::array<std::string_view, 0> ops_of{};
template <class... Requests>
inline constexpr std::array<std::string_view, sizeof...(Requests)>
    ops_of<std::variant<Requests...>>{Requests::op...};

/// Reads and writes the JSON of one workload. What it writes are the members of an object, with no
/// braces around them.
template <class Request, class Reply>
struct Codec {
  static std::string members_of(const Request& request);
  static std::string members_of(const Answer<Reply>& answer);

  /// Throws MalformedRequest.
  static Request request_in(const laws::wire::Json& line);
  /// A line of the wrong shape gives an error that says so.
  static Answer<Reply> answer_in(const laws::wire::Json& line, const Request& request);

  /// Gives the answer, or an error if it is of the right type and yet cannot answer the request.
  static Answer<Reply> checked(Answer<Reply> answer, const Request& request);
};

template <class Request, class Reply>
struct Wording {
  static std::string of(const Request& request);
  /// It is empty for a reply that gives nothing.
  static std::string of(const Reply& reply);
};

template <class Workload>
using CodecOf = Codec<typename Workload::Request, typename Workload::Reply>;
template <class Workload>
using WordingOf = Wording<typename Workload::Request, typename Workload::Reply>;

template <class Request, class Reply>
std::string in_words(const History<Request, Reply>& history, OperationId id) {
  using Words = Wording<Request, Reply>;
  return in_words(history[id], Words::of(history.request(id)), Words::of(history.reply(id)));
}

/// Ends an operation as its answer says, which must not be of the wrong shape.
template <class Request, class Reply>
void end_with(History<Request, Reply>& history, OperationId id, Answer<Reply> answer, Time now) {
  if (answer) return history.succeed(id, std::move(*answer), now);
  if (answer.error().kind == RequestError::Kind::refused) return history.refuse(id, now);
  history.fail(id, printable(answer.error().text));
}

inline bool is_malformed(const auto& answer) {
  return !answer && answer.error().kind == RequestError::Kind::malformed;
}

}  // namespace derail::workloads
