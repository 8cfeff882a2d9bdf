#pragma once

#include <derail/laws/wire/subject.hpp>

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace derail::laws {

enum class Component { gate, router, broker, projector, coverage };

inline constexpr std::array components = {Component::gate, Component::router, Component::broker,
                                          Component::projector, Component::coverage};

/// Error messages list the components in these words.
inline constexpr std::string_view component_names = "gate, router, broker, projector or coverage";

/// Returns the name that a `reset` gives.
std::string_view to_string(Component component);
std::optional<Component> parse_component(std::string_view name);

/// Returns the component's reference model.
std::unique_ptr<wire::Subject> reference_subject(Component component);

/// A backend is derail's own component on one kind of storage.
struct Backend {
  std::string_view name;
  std::unique_ptr<wire::Subject> (*make)();
};

/// Returns every backend of the component. The first one is what `serve` uses.
std::vector<Backend> backends(Component component);

}  // namespace derail::laws
