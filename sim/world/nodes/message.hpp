#pragma once

#include <derail/sim/engine/payload.hpp>
#include <derail/sim/world/nodes/address.hpp>
#include <derail/sim/world/trace/describe.hpp>

#include <concepts>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

namespace derail {

/// Any copyable struct or class. Its name in traces and cases is the type's own, without
/// namespaces or template arguments, unless it has a
/// `static constexpr std::string_view message_name`.
template <class M>
concept Message = std::is_class_v<M> && !std::is_const_v<M> && std::copy_constructible<M>;

template <class M>
struct Received {
  M message;
  Address from;
};

namespace detail {

/// The bare name of the type that __PRETTY_FUNCTION__ calls M, on which compilers agree.
std::string_view bare_type_name(std::string_view signature);

/// Fills in the kind's numbers.
MessageKind numbered(MessageKind kind);

template <class M>
const char* signature_with() {
  return __PRETTY_FUNCTION__;
}

template <class M>
inline constexpr bool fits_in_payload =
    std::is_trivially_copyable_v<M> && sizeof(M) <= sizeof(Payload) &&
    alignof(M) <= alignof(Payload);

template <class Given>
Payload pack(Given&& message) {
  using M = std::remove_cvref_t<Given>;
  Payload payload{};
  if constexpr (!fits_in_payload<M>) {
    M* const boxed = new M(std::forward<Given>(message));
    std::memcpy(payload.words.data(), static_cast<const void*>(&boxed), sizeof(M*));
  } else if constexpr (!std::is_empty_v<M>) {
    std::memcpy(payload.words.data(), &message, sizeof(M));
  }
  return payload;
}

template <class M>
M* contents(const Payload& payload) {
  void* const words = const_cast<std::uint64_t*>(payload.words.data());
  return fits_in_payload<M> ? std::launder(static_cast<M*>(words)) : *static_cast<M**>(words);
}

/// Ends the payload's ownership.
template <class M>
M unpack(const Payload& payload) {
  if constexpr (fits_in_payload<M>) {
    return *contents<M>(payload);
  } else {
    const std::unique_ptr<M> boxed(contents<M>(payload));
    return std::move(*boxed);
  }
}

template <class M>
MessageKind make_kind() {
  std::string_view name;
  if constexpr (requires { M::message_name; }) {
    name = M::message_name;
  } else {
    name = bare_type_name(signature_with<M>());
  }
  return numbered({
      .name = Label::of_lasting(name),
      .destroy =
          [](Payload& payload) {
            if constexpr (!fits_in_payload<M>) delete contents<M>(payload);
          },
      .copy = [](const Payload& payload) { return pack(std::as_const(*contents<M>(payload))); },
      .describe = [](const Payload& payload) { return describe(*contents<M>(payload)); },
  });
}

template <class M>
inline const MessageKind kind_of = make_kind<M>();

}  // namespace detail
}  // namespace derail
