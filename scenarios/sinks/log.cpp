#include <derail/scenarios/internal/answers.hpp>
#include <derail/scenarios/sinks/log.hpp>

#include <algorithm>

namespace derail::scenarios::sinking {

Range Log::begin(std::size_t partition, Offset records) {
  const Range offsets{next_[partition], next_[partition] + records};
  next_[partition] = offsets.end;
  absent_[partition].emplace(offsets.end, offsets.start);
  open_[partition].push_back(offsets);
  return offsets;
}

void Log::commit(std::size_t partition, Range offsets) {
  absent_[partition].erase(offsets.end);
  std::erase(open_[partition], offsets);
}

void Log::roll_back(std::size_t partition, Range offsets) { std::erase(open_[partition], offsets); }

std::string Log::records(std::size_t partition, Range range) const {
  std::string letters;
  const auto add_letters_below = [&](Offset end) {
    for (Offset offset = range.start; offset < std::min(end, range.end); ++offset) {
      letters += static_cast<char>('a' + offset % 26);
    }
  };
  const std::map<Offset, Offset>& absent = absent_[partition];
  for (auto hole = absent.upper_bound(range.start); hole != absent.end(); ++hole) {
    const auto [end, start] = *hole;
    if (start >= range.end) break;
    add_letters_below(start);
    range.start = end;
  }
  add_letters_below(next_[partition]);
  return letters;
}

std::optional<Ends> LogReader::ends() const {
  const auto stable_ends = [](const Log& log) {
    Ends all(log.partitions());
    for (std::size_t place = 0; place < all.size(); ++place) all[place] = log.stable_end(place);
    return all;
  };
  return answer_of(log_.read("ends", stable_ends));
}

std::optional<Offset> LogReader::end(std::size_t partition) const {
  return answer_of(log_.read("ends", &Log::stable_end, partition));
}

std::optional<std::string> LogReader::fetch(Span span) const {
  if (length_of(span.range) <= largest_page_) return read_page(span);
  std::string records;
  for (Offset start = span.range.start; start < span.range.end; start += largest_page_) {
    const auto page =
        read_page({span.lane, {start, std::min(start + largest_page_, span.range.end)}});
    if (!page) return std::nullopt;
    records += *page;
  }
  return records;
}

std::optional<std::string> LogReader::read_page(Span page) const {
  const auto read = [](const Log& log, Span of) {
    return log.records(of.lane->partition, of.range);
  };
  const auto size = static_cast<std::size_t>(length_of(page.range));
  return answer_of(log_.of_size(size).read("fetch", read, page));
}

}  // namespace derail::scenarios::sinking
