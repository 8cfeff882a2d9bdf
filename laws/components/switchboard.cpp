#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/message.hpp>

namespace derail::laws {

wire::Subject& Switchboard::subject_named_by(const wire::Json& reset) {
  const auto component = parse_component(wire::field<std::string_view>(reset, "component"));
  if (!component) wire::refuse("component", component_names, wire::require(reset, "component"));
  auto& subject = subjects_.at(static_cast<std::size_t>(*component));
  if (!subject) subject = factory_(*component);
  return *subject;
}

wire::Json Switchboard::answer(const wire::Json& request) {
  const bool resets = wire::field<std::string_view>(request, "op") == "reset";
  wire::Subject* const subject = resets ? &subject_named_by(request) : current_;
  if (subject == nullptr) {
    throw wire::MalformedRequest(
        "no case is open: a `reset` must come first, and again after a refused `reset` or "
        "`restart`");
  }
  wire::Json reply = subject->answer(request);
  current_ = wire::ends_case(request, reply) ? nullptr : subject;
  return reply;
}

}  // namespace derail::laws
