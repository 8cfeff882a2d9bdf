#include <derail/laws/workloads/internal/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::workloads {
namespace {

std::string words_for(Value value) { return std::to_string(value); }
std::string words_for(const std::optional<Value>& value) {
  return value ? words_for(*value) : "null";
}
std::string words_for(Done /*done*/) { return ""; }
std::string words_for(bool truth) { return truth ? "true" : "false"; }
std::string words_for(coverage::Range range) { return to_string(range); }
std::string words_for(const coverage::Key& key) { return printable(to_string(key)); }
std::string words_for(const Log::Entry& entry) {
  return fmt::format("{} at {}", entry.value, in_words(entry.cursor));
}

template <class Item>
std::string words_for(const std::vector<Item>& items) {
  constexpr std::size_t at_each_end = 4;
  if (items.empty()) return "nothing";
  std::string text = words_for(items.front());
  for (std::size_t at = 1; at < items.size(); ++at) {
    if (at == at_each_end && items.size() > 2 * at_each_end + 1) {
      text += fmt::format(", {} more", items.size() - 2 * at_each_end);
      at = items.size() - at_each_end;
    }
    text += ", " + words_for(items[at]);
  }
  return text;
}

std::string words_for(const Log::Append& append) { return "append " + words_for(append.value); }
std::string words_for(const Log::Read& read) {
  return fmt::format("read of up to {} {}", read.limit,
                     read.after ? "after " + in_words(*read.after) : "from the start");
}

std::string words_for(const Kv::Put& put) {
  return fmt::format("put {} {}", printable(put.key), put.value);
}
std::string words_for(const Kv::Get& get) { return "get " + printable(get.key); }
std::string words_for(const Kv::Delete& erase) { return "delete " + printable(erase.key); }
std::string words_for(const Kv::Cas& cas) {
  return fmt::format("cas {} from {} to {}", printable(cas.key), words_for(cas.from), cas.to);
}

std::string words_for(const Queue::Push& push) { return "push " + words_for(push.value); }
std::string words_for(const Queue::Take& /*take*/) { return "take"; }

std::string words_for(const Broadcast::Produce& produce) {
  return "produce " + words_for(produce.value);
}
std::string words_for(const Broadcast::Delivered& /*delivered*/) { return "delivered"; }

std::string words_for(const Coverage::Record& record) {
  return fmt::format("record {} of {}", words_for(record.span), words_for(record.key));
}
std::string words_for(const Coverage::Covered& covered) {
  return "covered of " + words_for(covered.key);
}
std::string words_for(const Coverage::Gaps& gaps) {
  return fmt::format("gaps of {} up to {}", words_for(gaps.key), gaps.up_to);
}

std::string shortened(std::string_view text, std::size_t longest) {
  if (text.size() <= longest) return std::string(text);
  constexpr auto continues_a_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (longest > 0 && continues_a_character(text[longest])) --longest;
  return std::string(text.substr(0, longest)) + "...";
}

}  // namespace

std::string printable(std::string_view text) {
  std::string line = shortened(text, 200);
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return line;
}

std::string in_words(const Cursor& cursor) { return shortened(cursor.json(), 60); }

std::string shape_law_of(std::string_view workload) {
  return fmt::format("{}: replies have the right shape", workload);
}

template <class Request, class Reply>
std::string Wording<Request, Reply>::of(const Request& request) {
  return std::visit([](const auto& one) { return words_for(one); }, request);
}

template <class Request, class Reply>
std::string Wording<Request, Reply>::of(const Reply& reply) {
  return std::visit([](const auto& one) { return words_for(one); }, reply);
}

template struct Wording<Log::Request, Log::Reply>;
template struct Wording<Kv::Request, Kv::Reply>;
template struct Wording<Queue::Request, Queue::Reply>;
template struct Wording<Broadcast::Request, Broadcast::Reply>;
template struct Wording<Coverage::Request, Coverage::Reply>;

}  // namespace derail::workloads
