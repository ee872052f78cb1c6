// Times and rates as people write them. The parsers throw a setting fault with an example.
#pragma once

#include <string>
#include <string_view>

namespace copse {

// "10us", "1.5 ms", "800ns".
double parse_seconds(std::string_view text);
std::string format_seconds(double seconds);

// In bytes per second, from "200mbit", "100Gb/s", "10gbps", "1.2GB/s" or "1GiB/s".
double parse_rate(std::string_view text);
std::string format_rate(double bytes_per_second);

// For people, not for reading back: "1.5 MiB".
std::string rounded_bytes(double bytes);

}  // namespace copse
