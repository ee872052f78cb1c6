#pragma once

#include <cstddef>

#include "base/op.hpp"
#include "datav/reduction.hpp"
#include "datav/view.hpp"

namespace copse::coll {

// One rank's arguments to a collective. Layouts may differ between ranks; the rest may not.
//
//              input                         output
//   bcast      -                             the vector
//   scatter    all blocks, on the root       this rank's block
//   gather     this rank's block             all blocks, on the root
//   allgather  this rank's block             all blocks
//   reduce     this rank's vector            the result, on the root
//   allreduce  this rank's vector            the result
struct Collective {
  Op op = Op::barrier;
  // The shorter of input and output is the matching excerpt of the other, so no copy is needed.
  bool in_place = false;
  int root = 0;
  std::size_t bytes = 0;  // of the vector, or of one block
  datav::View input{};
  datav::View output{};
  const datav::Reduction* reduction = nullptr;
};

}  // namespace copse::coll
