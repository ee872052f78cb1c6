#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

#include "base/immovable.hpp"
#include "pmpi/datatype.hpp"
#include "pmpi/host.hpp"

namespace copse::pmpi {

// The predefined datatypes, found without a call to the MPI.
class PredefinedTypes : Immovable {
 public:
  explicit PredefinedTypes(const Host& host);

  // Null for any other handle.
  const Datatype* find(MPI_Datatype handle) const { return table_[place_of(handle)].type; }
  // Null also if an array of it has gaps.
  const Datatype* find_dense(MPI_Datatype handle) const { return table_[place_of(handle)].dense; }

 private:
  struct Entry {
    MPI_Datatype handle{};
    const Datatype* type = nullptr;
    const Datatype* dense = nullptr;  // the same, or null
  };

  // Open addressing: where the handle is, or else the free place where it belongs.
  std::uint8_t place_of(MPI_Datatype handle) const {
    auto place =
        static_cast<std::uint8_t>(std::hash<MPI_Datatype>()(handle) * 0x9e3779b97f4a7c15 >> 56);
    while (table_[place].type != nullptr && table_[place].handle != handle) ++place;
    return place;
  }

  std::array<Entry, 256> table_{};
  std::deque<Datatype> types_;
};

[[gnu::always_inline]] inline std::optional<Operator> builtin_operator(MPI_Op op) {
  using enum Operator;
  if (op == MPI_SUM) return sum;
  if (op == MPI_MAX) return max;
  if (op == MPI_MIN) return min;
  if (op == MPI_PROD) return product;
  if (op == MPI_LAND) return logical_and;
  if (op == MPI_LOR) return logical_or;
  if (op == MPI_LXOR) return logical_xor;
  if (op == MPI_BAND) return bit_and;
  if (op == MPI_BOR) return bit_or;
  if (op == MPI_BXOR) return bit_xor;
  if (op == MPI_MINLOC) return min_location;
  if (op == MPI_MAXLOC) return max_location;
  return {};
}

// "MPI_SUM". Users' operators cannot be told apart between ranks.
std::string_view operator_name(MPI_Op op);

}  // namespace copse::pmpi
