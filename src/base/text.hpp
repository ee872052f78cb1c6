// Words and numbers as people type them. Each parser throws a setting fault that names what is
// wrong and what would be right.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "copse/op.hpp"

namespace copse {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string upper_case(std::string_view text);

// The form in which names are compared: trimmed, in lower case, and with '_' for '-'.
std::string canonical_name(std::string_view text);

// The choice that `text` most resembles, if it resembles any.
std::optional<std::string_view> nearest(std::string_view text,
                                        std::span<const std::string_view> choices);

// The position of `text` among `choices`, which are canonical names of a `kind` of thing.
std::size_t parse_choice(std::string_view text, std::span<const std::string_view> choices,
                         std::string_view kind);

// The operation that a user means by `text`.
Op parse_op(std::string_view text);

// Whether `text` says "on" or "off", in any of the usual words. Nothing if it says neither.
std::optional<bool> as_flag(std::string_view text);
bool parse_flag(std::string_view text);
int parse_integer(std::string_view text, int least, int most);

// "4096", "64k", "64KB", "64 KiB", "1M", "2G". The units are powers of 1024.
std::size_t parse_bytes(std::string_view text);

// The shortest exact form that parse_bytes reads: "64K", "1000".
std::string format_bytes(std::size_t bytes);

}  // namespace copse
