#pragma once

#include <derail/model/broker/event.hpp>

#include <boost/endian/conversion.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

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

/// Copies `text`, and tells where it ends. With g++ 12, std::ranges::copy would go byte by byte.
inline char* put(char* at, std::string_view text) { return at + text.copy(at, text.size()); }

/// A view of nullable strings in one run of bytes: a table of where each ends, then their text.
/// `Field` enumerates them, and ends with `count`.
template <class Field>
class Packed {
  static constexpr std::size_t count = static_cast<std::size_t>(Field::count);
  static constexpr std::size_t table_size = count * sizeof(std::uint32_t);
  static constexpr std::uint32_t null_flag = std::uint32_t{1} << 31;

 public:
  using Texts = std::array<std::optional<std::string_view>, count>;

  explicit Packed(const char* start) : start_(start) {}

  static std::size_t size_of(const Texts& texts) {
    std::size_t size = table_size;
    for (const auto& text : texts) size += text ? text->size() : 0;
    return size;
  }

  /// Fills `size_of(texts)` bytes.
  static void write(char* start, const Texts& texts) {
    std::uint32_t end = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (texts[i]) {
        put(start + table_size + end, *texts[i]);
        end += static_cast<std::uint32_t>(texts[i]->size());
      }
      store(start + i * sizeof end, texts[i] ? end : end | null_flag);
    }
  }

  /// The strings that untrusted `bytes` start with, if their table is sound.
  static std::optional<Packed> checked(std::string_view bytes) {
    if (bytes.size() < table_size) return std::nullopt;
    const Packed packed(&bytes.front());
    for (std::size_t i = 1; i < count; ++i) {
      if (packed.end_of(i) < packed.end_of(i - 1)) return std::nullopt;
    }
    if (packed.bytes().size() > bytes.size()) return std::nullopt;
    return packed;
  }

  std::string_view text(Field field) const {
    const auto i = static_cast<std::size_t>(field);
    const std::size_t begin = i == 0 ? 0 : end_of(i - 1);
    return {start_ + table_size + begin, end_of(i) - begin};
  }

  std::optional<std::string_view> nullable(Field field) const {
    if ((entry(static_cast<std::size_t>(field)) & null_flag) != 0) return std::nullopt;
    return text(field);
  }

  std::string_view bytes() const { return {start_, table_size + end_of(count - 1)}; }
  const char* end() const { return start_ + bytes().size(); }

 private:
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

}  // namespace derail::broker::internal
