#pragma once

#include <derail/laws/components/component.hpp>
#include <derail/laws/machines/internal/machine.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace derail::laws::machines {

/// A feature is a part of a contract that an implementation may lack.
struct Feature {
  std::string_view name;
  /// Requests with these ops are not sent.
  std::vector<std::string_view> ops;
  /// These optional arguments are taken out of the requests that are sent.
  std::vector<std::string_view> arguments;
  /// If this is set, it picks out more requests that are not sent.
  bool (*is_needed_by)(const Json& request) = nullptr;
};

/// The features that a check leaves out.
class Omissions {
 public:
  /// Takes the names of features and ops as people type them, one or several to a string. Throws
  /// InputError for a name that the component does not have.
  Omissions(Component component, const std::vector<std::string>& names);

  /// Returns the requests with every use of the features taken out.
  [[nodiscard]] Requests filter(Requests requests) const;

  [[nodiscard]] bool are_used_by(const Requests& requests) const {
    return !features_.empty() && filter(requests) != requests;
  }

 private:
  std::vector<Feature> features_;
};

}  // namespace derail::laws::machines
