#pragma once

#include <boost/context/detail/fcontext.hpp>

#define DERAIL_INLINE [[gnu::always_inline]] inline

namespace derail::detail {

/// A switch between stacks that the engine has prepared. No target means staying here.
struct Jump {
  void* target = nullptr;
  void** resume_point = nullptr;  ///< Where the stack being left is remembered.
};

/// Inlined into the caller, because every return between a switch and the code that goes on
/// after it is mispredicted.
DERAIL_INLINE void jump(Jump prepared) {
  if (prepared.target == nullptr) return;
  const auto left = boost::context::detail::jump_fcontext(
      prepared.target, static_cast<void*>(prepared.resume_point));
  *static_cast<void**>(left.data) = left.fctx;
}

}  // namespace derail::detail
