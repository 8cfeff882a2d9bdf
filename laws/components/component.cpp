#include <derail/laws/broker/subject.hpp>
#include <derail/laws/components/component.hpp>
#include <derail/laws/coverage/subject.hpp>
#include <derail/laws/gate/subject.hpp>
#include <derail/laws/projector/subject.hpp>
#include <derail/laws/router/subject.hpp>

#include <filesystem>
#include <stdexcept>

namespace derail::laws {
namespace {

std::unique_ptr<wire::Subject> broker_in_temporary_folder() {
  return broker_subject_on_disk(std::filesystem::temp_directory_path());
}

}  // namespace

std::string_view to_string(Component component) {
  constexpr std::array names = {"gate", "router", "broker", "projector", "coverage"};
  return names.at(static_cast<std::size_t>(component));
}

std::optional<Component> parse_component(std::string_view name) {
  for (const Component component : components) {
    if (to_string(component) == name) return component;
  }
  return std::nullopt;
}

std::unique_ptr<wire::Subject> reference_subject(Component component) {
  switch (component) {
    case Component::gate: return gate_reference_subject();
    case Component::router: return router_reference_subject();
    case Component::broker: return broker_reference_subject();
    case Component::projector: return projector_reference_subject();
    case Component::coverage: return coverage_reference_subject();
  }
  throw std::invalid_argument("no such component");
}

std::vector<Backend> backends(Component component) {
  switch (component) {
    case Component::gate: return {{"memory", gate_subject}};
    case Component::router: return {{"memory", router_subject}};
    case Component::broker:
      return {{"memory", broker_subject}, {"disk", broker_in_temporary_folder}};
    case Component::projector:
      return {{"memory", projector_subject}, {"SQLite", projector_sqlite_subject}};
    case Component::coverage:
      return {{"memory", coverage_subject}, {"SQLite", coverage_sqlite_subject}};
  }
  throw std::invalid_argument("no such component");
}

}  // namespace derail::laws
