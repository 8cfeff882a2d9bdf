#include <derail/laws/wire/internal/lines.hpp>

#include <array>
#include <istream>

namespace derail::laws::wire {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

void LineSplitter::append(std::string_view bytes) {
  if (dropping_) {
    const auto end = bytes.find('\n');
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    dropping_ = false;
  }
  bytes_.erase(0, start_);
  searched_ -= start_;
  start_ = 0;
  bytes_ += bytes;
}

std::optional<std::string_view> LineSplitter::next() {
  const std::string_view rest = unfinished();
  const auto end = bytes_.find('\n', searched_);
  if (end != std::string::npos) {
    const std::string_view line = rest.substr(0, end - start_);
    start_ = searched_ = end + 1;
    return line;
  }
  searched_ = bytes_.size();
  if (rest.size() <= longest_line) return std::nullopt;
  start_ = searched_;
  dropping_ = true;
  return rest;
}

std::optional<std::string_view> LineReader::next() {
  while (true) {
    if (auto line = splitter_.next()) {
      ++line_number_;
      if (line->starts_with(byte_order_mark)) line->remove_prefix(byte_order_mark.size());
      if (line->find_first_not_of(" \t\r") != std::string_view::npos) return line;
    } else if (ended_) {
      return std::nullopt;
    } else {
      read_more();
    }
  }
}

void LineReader::read_more() {
  std::array<char, 16384> chunk;
  if (input_.get(chunk[0])) {
    const auto ready = input_.readsome(chunk.data() + 1, chunk.size() - 1);
    splitter_.append({chunk.data(), static_cast<std::size_t>(ready) + 1});
  } else {
    if (!splitter_.unfinished().empty()) splitter_.append("\n");
    ended_ = true;
  }
}

}  // namespace derail::laws::wire
