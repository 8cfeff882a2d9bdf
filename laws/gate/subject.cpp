#include <derail/laws/gate/adapter.hpp>
#include <derail/laws/gate/subject.hpp>
#include <derail/model/gate/ideal.hpp>
#include <derail/model/gate/reference.hpp>

namespace derail::laws {

std::unique_ptr<wire::Subject> gate_subject() { return gate_subject_for<gate::Ideal>(); }

std::unique_ptr<wire::Subject> gate_reference_subject() {
  return gate_subject_for<gate::ReferenceIdeal>();
}

}  // namespace derail::laws
