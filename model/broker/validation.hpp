#pragma once

#include <derail/model/broker/event.hpp>
#include <derail/model/broker/records.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace derail::broker {

/// Which of the envelope's rules an event breaks. It costs no allocation until put into words.
class Violations {
 public:
  /// None.
  Violations() = default;
  explicit Violations(const Envelope& envelope);
  explicit Violations(const Event& event);

  [[nodiscard]] bool any() const { return broken_ != 0; }

  /// The code of the first rule broken, such as "EVP-001". There must be one.
  [[nodiscard]] std::string_view first_code() const;

  /// In the order that the rules run, for an event of this type and version.
  [[nodiscard]] std::vector<Diagnostic> diagnostics(std::string_view type,
                                                    std::string_view version) const;

 private:
  std::uint16_t broken_ = 0;
};

}  // namespace derail::broker
