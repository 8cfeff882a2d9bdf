#pragma once

#include <derail/model/projector/row.hpp>

// What every hot store does alike.
namespace derail::projector {

/// Makes `content` what a write over `old` would leave, and says whether that is a change.
inline bool overwrites(Content& content, const Content& old) {
  content.final = content.final || old.final;
  return content != old;
}

template <class Visitor>
void for_each_bit(std::uint32_t mask, Visitor visit) {
  for (; mask != 0; mask &= mask - 1) visit(DeadLetterBit{mask & -mask});
}

}  // namespace derail::projector
