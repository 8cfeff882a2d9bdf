#pragma once

#include <derail/struct_text.hpp>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Values as bytes, between processes of one program. A struct that is too large to be a PlainStruct
// needs a `void fields(auto& archive, T& value)` that calls `archive(value.a, value.b, ...)`.
namespace derail::detail {

class Packer {
 public:
  void operator()(const auto&... values) { (put(values), ...); }

  std::string bytes;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (PlainStruct<T>) {
      visit_fields(value, std::ref(*this));
    } else {
      fields(*this, const_cast<T&>(value));
    }
  }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class Key, class T, class Less>
  void put(const std::map<Key, T, Less>& items) {
    put(items.size());
    for (const auto& [key, item] : items) (*this)(key, item);
  }
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }
  [[nodiscard]] bool empty() const { return rest_.empty(); }

  template <class T>
  T take() {
    T value{};
    get(value);
    return value;
  }

 private:
  // Throws if code under test has written over what it shares with its parent.
  std::string_view next(std::size_t size) {
    const std::string_view start = rest_;
    rest_ = rest_.substr(size);
    return start.substr(0, size);
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      next(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else if constexpr (PlainStruct<T>) {
      visit_fields(value, std::ref(*this));
    } else {
      fields(*this, value);
    }
  }
  void get(std::string& text) { text = next(take<std::size_t>()); }
  template <class T>
  void get(std::optional<T>& value) {
    if (take<bool>()) value = take<T>();
  }
  template <class T>
  void get(std::vector<T>& items) {
    items.resize(take<std::size_t>());
    for (T& item : items) get(item);
  }
  template <class Key, class T, class Less>
  void get(std::map<Key, T, Less>& items) {
    for (auto left = take<std::size_t>(); left > 0; --left) get(items[take<Key>()]);
  }

  std::string_view rest_;
};

template <class T>
std::string packed(const T& value) {
  Packer packer;
  packer(value);
  return std::move(packer.bytes);
}

}  // namespace derail::detail
