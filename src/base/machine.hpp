// Facts about the machine that this process runs on.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace copse {

// Cores beyond the last bit share bits with earlier ones, which can only undercount.
using CoreSet = std::bitset<1024>;

std::string host_name();

// Equal in two processes when they run under one kernel and host name.
std::uint64_t machine_id();

// The cores that this process may run on.
CoreSet allowed_cores();

// The tightest CPU quota of this process's control groups, in whole cores.
std::optional<int> core_quota(const std::filesystem::path& root = "/");

// How much more memory this process may pin for a NIC under `ulimit -l`. Empty if it has no limit.
std::optional<std::size_t> pinnable_bytes();

// Whether a store into a line that another core has read is several times slower than into one that
// the other core has also written. It is so on AMD's Zen 4, and not on Zen 5. To test a processor,
// compare limit/rewrite with limit/rewrite_marked in bench/micro.
bool is_slow_to_rewrite_lines();

// For how long this process's first thread has been ready to run, but has had no core. 0 if the
// kernel does not tell.
double queued_seconds();

std::uint64_t random_word();

}  // namespace copse
