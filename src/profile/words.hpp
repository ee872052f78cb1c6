// A profile's names and numbers as people read them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "copse/profile.hpp"

namespace copse::profile {

// Replaces the control characters, which would act on a terminal.
std::string printable(std::string_view name);

// "solve (cg.c:41)", or as much as is known: "solve (app+0x11d4)", "app+0x11d4".
std::string describe(const Site& site);
// "dot (cg.c:12), main (cg.c:90)". A function without a line has no offset either.
std::string describe(std::span<const Site> callers);
// "sum (mpi.c:7) from dot (cg.c:12), main (cg.c:90)".
std::string describe_place(const Key& call);
// "world (4)". The ranks are left out if unknown.
std::string describe_communicator(const Key& key, const Block& block);
// "allreduce on world at solve (cg.c:41)".
std::string describe_call(const Key& call);
// "transport: ofi, provider tcp, interface eth0". Empty if it is unknown.
std::string describe(const Network& network);
// "4K-16K".
std::string describe_size_class(std::uint64_t size_class);
// "rank 2", or "ranks 0, 1, 4-7". A long list is cut short.
std::string describe_ranks(std::vector<int> ranks);

// "41%".
std::string percent(double part, double whole);
// The share of a block's time that was spent waiting, or "-" if that is unknown.
std::string describe_waiting(const Block& block);
// The share of the run that was spent waiting. In a profile of collectives alone it is "at least
// 12%" if much of their time has not been split into waiting and transfer, and empty if hardly any
// has.
std::string describe_waiting(const Report& report);
// A block's bytes over the time that was not spent waiting: "1.2 GiB/s". Empty without bytes.
std::string describe_bandwidth(const Block& block);

// tabulate() indents the lines and aligns their columns. The first `words` columns are flush left.
using Line = std::vector<std::string>;
std::string tabulate(const std::vector<Line>& lines, std::size_t words);

}  // namespace copse::profile
