#pragma once

#include <derail/model/broker/event.hpp>
#include <derail/model/broker/records.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace derail::broker {

/// Tells which of the envelope's rules an event breaks. It costs no allocation until put into
/// words.
class Violations {
 public:
  /// Makes a value in which no rule is broken.
  Violations() = default;
  explicit Violations(const Envelope& envelope);
  explicit Violations(const Event& event);

  [[nodiscard]] bool any() const { return broken_ != 0; }

  /// Returns the code of the first rule broken, such as "EVP-001". There must be one.
  [[nodiscard]] std::string_view first_code() const;

  /// Returns a diagnostic for each broken rule, in the order that the rules run, for an event of
  /// this type and version.
  [[nodiscard]] std::vector<Diagnostic> diagnostics(std::string_view type,
                                                    std::string_view version) const;

 private:
  std::uint16_t broken_ = 0;
};

/// Returns an envelope that passes validation once it is given a type, for tests and examples. It
/// points into the arguments.
Envelope valid_envelope(std::string_view id, std::string_view source, std::string_view data);

}  // namespace derail::broker
