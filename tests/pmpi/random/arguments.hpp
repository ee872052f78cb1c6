// One side's arguments in MPI's terms. Its arrays must last as long as the request.
#pragma once

#include <mpi.h>

#include <vector>

#include "buffer.hpp"
#include "collectives.hpp"
#include "communicator.hpp"
#include "dice.hpp"

namespace copse::test {

class Arguments {
 public:
  template <bool Large>
  Side<Large> of(Buffer& buffer) {
    const Layout& layout = buffer.layout();
    for (const Block& block : layout.blocks) {
      counts_.push_back(block.count);
      wide_counts_.push_back(block.count);
      starts_.push_back(static_cast<int>(block.displacement));
      wide_starts_.push_back(block.displacement);
    }
    for (const Type& type : layout.types) types_.push_back(*type.handle);
    return {buffer.address(),
            *array_of(counts_),
            *array_of(types_),
            choose<Large>(array_of(counts_), array_of(wide_counts_)),
            choose<Large>(array_of(starts_), array_of(wide_starts_)),
            array_of(wide_starts_),
            array_of(types_)};
  }

  // For a side that the standard says is ignored.
  template <bool Large>
  static Side<Large> nonsense(Dice& dice) {
    // Nothing is mapped there.
    void* const wild = reinterpret_cast<void*>(64);  // NOLINT(performance-no-int-to-ptr)
    void* const array = dice.among<void*>({nullptr, wild});
    return {dice.among<void*>({nullptr, wild}),
            dice.among({0, -7, 123'456'789}),
            dice.among<MPI_Datatype>({MPI_DATATYPE_NULL, MPI_LONG_DOUBLE}),
            static_cast<const Side<Large>::Count*>(array),
            static_cast<const Side<Large>::Displacement*>(array),
            static_cast<const MPI_Aint*>(array),
            static_cast<const MPI_Datatype*>(array)};
  }

 private:
  std::vector<int> counts_;
  std::vector<MPI_Count> wide_counts_;
  std::vector<int> starts_;
  std::vector<MPI_Aint> wide_starts_;
  std::vector<MPI_Datatype> types_;
};

}  // namespace copse::test
