#include <derail/sim/world/decisions/internal/source.hpp>

namespace derail::detail {

std::string Draw::stream() const {
  const KindInfo& info = info_of(kind);
  std::string whole(info.family);
  for (std::size_t i = 0; i < site.names.size() && site.names[i] != nullptr; ++i) {
    (whole += i == 1 && info.family == "net" ? '>' : '/') += site.names[i]->text();
  }
  if (!info.aspect.empty()) (whole += '/') += info.aspect;
  return whole;
}

std::uint64_t Draw::key() const {
  const KindInfo& info = info_of(kind);
  std::uint64_t whole = info.family_key;
  for (const Label* name : site.names) {
    if (name != nullptr) whole = combine(whole, name->hash());
  }
  return info.aspect.empty() ? whole : combine(whole, info.aspect_hash);
}

Answer Source::decide(const Draw& draw) { return {draw.range.simplest}; }

MessageFate Source::decide_message(const Draw& latency) {
  const auto ask = [&](Kind kind) {
    Draw draw = latency;
    draw.kind = kind;
    draw.range = {};
    return draw.is_open(1) ? decide(draw) : Answer{};
  };
  if (ask(Kind::message_drop).value != 0) return {no_duration};
  const Duration taken(decide(latency).value);
  const Answer copy = ask(Kind::message_duplicate);
  return {taken, copy.value == 0 ? no_duration : copy.length().value_or(taken)};
}

}  // namespace derail::detail
