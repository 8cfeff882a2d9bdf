#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/server.hpp>

#include <istream>
#include <ostream>

namespace derail::laws::wire {

Subject& Switchboard::subject_named_by(const Json& reset) {
  const auto component = parse_component(field<std::string_view>(reset, "component"));
  if (!component) refuse("component", component_names, require(reset, "component"));
  auto& subject = subjects_.at(static_cast<std::size_t>(*component));
  if (!subject) subject = factory_(*component);
  return *subject;
}

Json Switchboard::answer(const Json& request) {
  const bool resets = field<std::string_view>(request, "op") == "reset";
  Subject* const subject = resets ? &subject_named_by(request) : current_;
  if (subject == nullptr) {
    throw MalformedRequest(
        "no case is open: a `reset` must come first, and again after a refused `reset` or "
        "`restart`");
  }
  Json reply = subject->answer(request);
  current_ = ends_case(request, reply) ? nullptr : subject;
  return reply;
}

void serve(Subject& subject, std::istream& input, std::ostream& output) {
  // Tied, the output is flushed before each wait for input and no more often.
  std::istream tied_input(input.rdbuf());
  tied_input.tie(&output);
  LineReader lines(tied_input);
  while (const auto line = lines.next()) {
    Json reply;
    try {
      Json request = parse_line(*line);
      if (find_field(request, "expect") != nullptr) request.erase("expect");
      reply = subject.answer(request);
      discard(request);
    } catch (const MalformedRequest& error) {
      reply = err("MalformedRequest", {{"message", error.what()}});
    }
    if (!(output << to_text(reply) << '\n')) return;
    discard(reply);
  }
  output.flush();
}

}  // namespace derail::laws::wire
