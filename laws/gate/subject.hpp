#pragma once

#include <derail/laws/wire/subject.hpp>

#include <memory>

namespace derail::laws {

/// Returns `gate::Ideal` behind the gate ops of the wire protocol. For a type of your own, see
/// `gate_subject_for` in adapter.hpp.
std::unique_ptr<wire::Subject> gate_subject();

/// Returns `gate::ReferenceIdeal` behind the same ops.
std::unique_ptr<wire::Subject> gate_reference_subject();

}  // namespace derail::laws
