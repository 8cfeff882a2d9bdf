#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/nodes/message.hpp>

#include <algorithm>
#include <deque>
#include <vector>

namespace derail::detail {

std::string_view bare_type_name(std::string_view signature) {
  std::string_view name = signature.substr(0, signature.rfind(']'));
  for (int depth = 0; depth > 0 || name.ends_with('>'); name.remove_suffix(1)) {
    depth += static_cast<int>(name.ends_with('>')) - static_cast<int>(name.ends_with('<'));
  }
  return name.substr(name.find_last_of(": ") + 1);
}

MessageKind numbered(MessageKind kind) {
  static std::uint32_t types = 0;
  static std::vector<std::uint64_t> names;
  static std::deque<std::string> texts;
  replace_separators(texts.emplace_back(trimmed(kind.name.text())));
  kind.name = Label::of_lasting(texts.back());
  const auto known = std::ranges::find(names, kind.name.hash());
  kind.type_number = types++;
  kind.name_number = static_cast<std::uint32_t>(known - names.begin());
  if (known == names.end()) names.push_back(kind.name.hash());
  return kind;
}

}  // namespace derail::detail
