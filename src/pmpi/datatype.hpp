#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <optional>

#include "datav/reduction.hpp"
#include "datav/view.hpp"

namespace copse::pmpi {

class PredefinedTypes;

// An MPI datatype in the engine's terms.
struct Datatype {
  // Reads the whole definition back from the MPI, down to the `known` types. One from
  // MPI_Type_create_f90_real or its kin becomes the known one that holds the same numbers.
  static Datatype flatten(MPI_Datatype type, const PredefinedTypes& known);

  std::size_t bytes() const { return element.layout.bytes(); }

  // Whether an array of it is its own packed form.
  bool is_dense() const {
    return element.layout.is_contiguous() && element.layout.offset_bytes() == 0 &&
           std::cmp_equal(element.extent_bytes, bytes());
  }

  // Null where copse has no kernel.
  const datav::Reduction* reduction(Operator op) const {
    return reductions[static_cast<std::size_t>(op)];
  }

  datav::Element element;
  std::ptrdiff_t first_data_byte = 0;  // MPI's true lower bound
  // All that code written for the type may touch in one element, padding included.
  std::ptrdiff_t begin_bytes = 0;
  std::ptrdiff_t end_bytes = 0;
  // By built-in operator, for a predefined type. Null where the standard has none.
  std::array<const datav::Reduction*, datav::operator_count> reductions{};
  std::optional<Scalar> scalar{};  // of a predefined type that has a kernel
  std::size_t arguments = 0;       // of all the constructors that have made it
};

}  // namespace copse::pmpi
