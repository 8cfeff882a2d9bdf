#include <derail/scenarios/broadcast/protocol.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::scenarios::broadcasting {

std::string Events::describe() const {
  std::string text;
  for (const Posting* posting : postings())
    (text += text.empty() ? "" : " ") += to_string(posting->id);
  return text;
}

void Ack::merge(const Ack& other) {
  through = std::max(through, other.through);
  if (other.generation <= generation) return;
  generation = other.generation;
  declarer = other.declarer;
}

std::string Ack::describe() const {
  return fmt::format("through {}{}", through,
                     generation == 0 ? "" : fmt::format(", generation {}", generation));
}

}  // namespace derail::scenarios::broadcasting
