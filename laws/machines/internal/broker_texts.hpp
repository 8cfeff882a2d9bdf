#pragma once

#include <derail/laws/machines/internal/draw.hpp>

#include <cstdint>
#include <string>

// Texts on both sides of each of the broker's rules about text.
namespace derail::laws::machines {

/// White space, or something that only looks like it, or a word with either around it.
std::string nearly_blank(Draw& draw);

/// `cursor` with signs, zeros or padding, or text that is no cursor at all.
std::string odd_cursor(Draw& draw, std::uint64_t cursor);

/// A SemVer version, or one with a single flaw.
std::string odd_version(Draw& draw);

/// A type name that may lack the dot or the ending.
std::string odd_type(Draw& draw);

/// The JSON text of an event's data.
const char* odd_data(Draw& draw);

}  // namespace derail::laws::machines
