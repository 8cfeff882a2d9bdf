#pragma once

#include <derail/laws/machines/internal/chooser.hpp>
#include <derail/laws/wire/subject.hpp>

#include <array>
#include <cstdint>
#include <string>

// Texts on both sides of each of the broker's rules about text.
namespace derail::laws::machines {

inline constexpr std::array required_texts = {"source", "datacontenttype", "time", "owner"};
inline constexpr std::array nullable_texts = {"deduplication_id", "ordering_scope",
                                              "correlation_id", "causation_id"};

/// White space, or something that only looks like it, or a word with either around it.
std::string nearly_blank(Chooser& draw);

/// `cursor` with signs, zeros or padding, or text that is no cursor at all.
std::string odd_cursor(Chooser& draw, std::uint64_t cursor);

/// A type name that may lack the dot or the ending.
std::string odd_type(Chooser& draw);

/// Sets fields of a `publish` to values that validation just does or just does not accept.
void add_flaws(Chooser& draw, wire::Json& request);

/// Sets fields of a `publish` to valid values, which must come back as they went in.
void add_cargo(Chooser& draw, wire::Json& request);

}  // namespace derail::laws::machines
