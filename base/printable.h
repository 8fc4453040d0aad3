// Users' text, made safe to show.
#pragma once

#include <string>
#include <string_view>

namespace ds {

// One line of valid UTF-8 that cannot steer a terminal: control characters,
// marks that reverse the writing direction and bytes that are not UTF-8 become
// "\x1b" and the like.
std::string Printable(std::string_view text);

// The same for each line of a text.
std::string PrintableLines(std::string_view text);

// Whole characters of up to `length` bytes, and "..." for any rest.
std::string Shortened(std::string_view text, size_t length = 120);

inline bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace ds
