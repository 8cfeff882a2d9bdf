#include <derail/sim/world/trace/describe.hpp>

namespace derail::detail {

std::string describe_number(std::int64_t number) { return std::to_string(number); }
std::string describe_number(std::uint64_t number) { return std::to_string(number); }

std::string describe_text(std::string_view text) {
  constexpr std::size_t most_shown = 60;
  // The precision counts characters, so a cut never splits one.
  const std::string shown = fmt::format("{:.{}}", text, most_shown);
  return fmt::format("{:?}{}", shown, shown.size() < text.size() ? "…" : "");
}

}  // namespace derail::detail
