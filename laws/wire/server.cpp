#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/server.hpp>

#include <istream>
#include <ostream>

namespace derail::laws::wire {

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
