#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "coll/schedule.hpp"

namespace copse::coll {

// How a reduction arranges its operands, from the weakest promise to the strongest.
enum class Order : std::uint8_t {
  fixed,    // the same in every run, but only right for commutative operators
  ranks,    // lower ranks on the left
  halving,  // that, and bracketed as trees::Ordered halves the ranks: all such give the same bits
};

struct Algorithm {
  enum class Kind : std::uint8_t { schedule, shared_memory, mpi };

  Op op;
  std::string_view name;
  std::string_view summary;
  Kind kind = Kind::schedule;
  Schedule schedule{};
  Parameters defaults{};  // a rule may change those that are not zero
  std::size_t least_radix = 2;
  bool has_fixed_radix = false;
  Order order = Order::halving;
};

// Everything that a rule for `op` can name, `shm` and `mpi` included.
std::span<const Algorithm> algorithms_for(Op op);

// Throws a setting fault that lists the choices.
const Algorithm& find_algorithm(Op op, std::string_view name);

// The built-in rules, in the users' grammar. The last of them serves every call.
std::string_view default_rules(Op op);

}  // namespace copse::coll
