#pragma once

#include <derail/model/broker/event.hpp>

#include <boost/endian/conversion.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

namespace derail::broker::internal {

template <class Integer>
Integer load(const char* at) {
  return boost::endian::endian_load<Integer, sizeof(Integer), boost::endian::order::little>(
      reinterpret_cast<const unsigned char*>(at));
}

template <class Integer>
void store(char* at, Integer value) {
  boost::endian::endian_store<Integer, sizeof(Integer), boost::endian::order::little>(
      reinterpret_cast<unsigned char*>(at), value);
}

/// Copies `text`, and tells where it ends. Most fields are shorter than a call to memcpy is worth,
/// and take two moves that may overlap.
inline char* put(char* at, std::string_view text) {
  const std::size_t size = text.size();
  const auto move_ends = [&](std::size_t width) {
    std::memcpy(at, text.data(), width);
    std::memcpy(at + size - width, text.data() + size - width, width);
  };
  if (size > 32) {
    std::memcpy(at, text.data(), size);
  } else if (size >= 16) {
    move_ends(16);
  } else if (size >= 8) {
    move_ends(8);
  } else if (size >= 4) {
    move_ends(4);
  } else {
    for (std::size_t i = 0; i < size; ++i) at[i] = text[i];
  }
  return at + size;
}

/// A view of nullable strings in one run of bytes: a table of where each ends, then their text.
/// `Field` enumerates them, and ends with `count`.
template <class Field>
class Packed {
  static constexpr std::size_t count = static_cast<std::size_t>(Field::count);
  static constexpr std::size_t table_size = count * sizeof(std::uint32_t);
  static constexpr std::uint32_t null_flag = std::uint32_t{1} << 31;

 public:
  using Nullable = std::optional<std::string_view>;

  explicit Packed(const char* start) : start_(start) {}

  /// `texts` has a string_view or a Nullable for each field, in order.
  template <class Tuple>
  static std::size_t size_of(const Tuple& texts) {
    static_assert(std::tuple_size_v<Tuple> == count);
    return std::apply([](const auto&... text) { return table_size + (text_of(text).size() + ...); },
                      texts);
  }

  /// Fills `size_of(texts)` bytes, and tells where they end.
  template <class Tuple>
  static char* write(char* start, const Tuple& texts) {
    char* entry = start;
    char* const first = start + table_size;
    char* end = first;
    const auto add = [&](std::string_view text, std::uint32_t flag) {
      end = put(end, text);
      store(entry, static_cast<std::uint32_t>(end - first) | flag);
      entry += sizeof flag;
    };
    std::apply([&](const auto&... text) { (add(text_of(text), flag_of(text)), ...); }, texts);
    return end;
  }

  /// Whether untrusted `bytes` start with a sound table and all of its text.
  static bool starts(std::string_view bytes) {
    if (bytes.size() < table_size) return false;
    const Packed packed(&bytes.front());
    const auto ends_rise = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return ((packed.end_of(I) <= packed.end_of(I + 1)) && ...);
    };
    return ends_rise(std::make_index_sequence<count - 1>()) &&
           packed.bytes().size() <= bytes.size();
  }

  std::string_view text(Field field) const {
    const auto i = static_cast<std::size_t>(field);
    const std::size_t begin = i == 0 ? 0 : end_of(i - 1);
    return {start_ + table_size + begin, end_of(i) - begin};
  }

  Nullable nullable(Field field) const {
    if ((entry(static_cast<std::size_t>(field)) & null_flag) != 0) return std::nullopt;
    return text(field);
  }

  std::string_view bytes() const { return {start_, table_size + end_of(count - 1)}; }
  const char* end() const { return start_ + bytes().size(); }

 private:
  static std::string_view text_of(std::string_view text) { return text; }
  static std::string_view text_of(const Nullable& text) { return text.value_or(""); }
  static std::uint32_t flag_of(std::string_view /*text*/) { return 0; }
  static std::uint32_t flag_of(const Nullable& text) { return text ? 0 : null_flag; }

  std::uint32_t entry(std::size_t i) const {
    return load<std::uint32_t>(start_ + i * sizeof(std::uint32_t));
  }
  std::size_t end_of(std::size_t i) const { return entry(i) & ~null_flag; }

  const char* start_;
};

// An event's block is its Label, its Content and one byte of Status. The label is all that
// records may keep of an event, so a row takes it in one copy.

enum class LabelField {
  type,
  version,
  id,
  owner,
  deduplication_id,
  ordering_scope,
  correlation_id,
  causation_id,
  count
};
using Label = Packed<LabelField>;

enum class ContentField { source, datacontenttype, time, subject_id, actor_id, data, count };
using Content = Packed<ContentField>;

inline Label label_of(const Event& event) { return Label(&event.bytes().front()); }

/// An event's block where it lies, such as in a journal, before an Event has copied it.
class EventView {
 public:
  explicit EventView(const Event& event) : bytes_(event.bytes()) {}

  /// `bytes` must be sound.
  explicit EventView(std::string_view bytes) : bytes_(bytes) {}

  /// Whether untrusted `bytes` are any event's.
  static bool is_sound(std::string_view bytes) {
    if (!Label::starts(bytes)) return false;
    const std::string_view rest = bytes.substr(Label(&bytes.front()).bytes().size());
    return Content::starts(rest) &&
           rest.size() == Content(&rest.front()).bytes().size() + sizeof(Status) &&
           static_cast<Status>(bytes.back()) <= Status::deprecated;
  }

  std::string_view bytes() const { return bytes_; }
  std::string_view type() const { return label().text(LabelField::type); }
  Content::Nullable subject_id() const {
    return Content(label().end()).nullable(ContentField::subject_id);
  }

 private:
  Label label() const { return Label(&bytes_.front()); }

  std::string_view bytes_;
};

}  // namespace derail::broker::internal
