#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace copse {

// The collective operations. Settings, selection and the profile all go by this list.
// clang-format off
enum class Op : std::uint8_t {
  barrier, bcast, scatter, scatterv, gather, gatherv, allgather, allgatherv,
  alltoall, alltoallv, alltoallw,
  reduce, allreduce, reduce_scatter, reduce_scatter_block, scan, exscan,
  neighbor_allgather, neighbor_allgatherv,
  neighbor_alltoall, neighbor_alltoallv, neighbor_alltoallw,
  halo, halo_reverse,
};
// clang-format on

// How an operation is called. Its rules and its algorithms are the same for all three.
enum class Form : std::uint8_t { blocking, nonblocking, persistent };

// What a call's data looks like.
enum class Shape : std::uint8_t {
  vector,   // one vector, as long on all ranks
  even,     // a block for each rank, all of one length
  uneven,   // blocks whose lengths all ranks know
  unknown,  // blocks whose lengths only their senders and receivers know
};

struct OpTraits {
  Op op;
  std::string_view name;  // MPI's, in lower case
  Op family;              // what it does, whatever its shape
  Shape shape;
  bool rooted = false;
  bool reduces = false;
  Op rules_from = op;  // whose rules apply after its own
};

// With a deduced type, GCC 12 would look its entries up at run time.
// clang-format off
inline constexpr std::array<OpTraits, static_cast<std::size_t>(Op::halo_reverse) + 1> op_traits{{
  OpTraits{Op::barrier, "barrier", Op::barrier, Shape::even},
  OpTraits{Op::bcast, "bcast", Op::bcast, Shape::vector, true},
  OpTraits{Op::scatter, "scatter", Op::scatter, Shape::even, true},
  OpTraits{Op::scatterv, "scatterv", Op::scatter, Shape::unknown, true},
  OpTraits{Op::gather, "gather", Op::gather, Shape::even, true},
  OpTraits{Op::gatherv, "gatherv", Op::gather, Shape::unknown, true},
  OpTraits{Op::allgather, "allgather", Op::allgather, Shape::even},
  OpTraits{Op::allgatherv, "allgatherv", Op::allgather, Shape::uneven, false, false, Op::allgather},
  OpTraits{Op::alltoall, "alltoall", Op::alltoall, Shape::even},
  OpTraits{Op::alltoallv, "alltoallv", Op::alltoall, Shape::unknown},
  OpTraits{Op::alltoallw, "alltoallw", Op::alltoall, Shape::unknown, false, false, Op::alltoallv},
  OpTraits{Op::reduce, "reduce", Op::reduce, Shape::vector, true, true},
  OpTraits{Op::allreduce, "allreduce", Op::allreduce, Shape::vector, false, true},
  OpTraits{Op::reduce_scatter, "reduce_scatter", Op::reduce_scatter, Shape::uneven, false, true},
  OpTraits{Op::reduce_scatter_block, "reduce_scatter_block", Op::reduce_scatter, Shape::even, false, true, Op::reduce_scatter},
  OpTraits{Op::scan, "scan", Op::scan, Shape::vector, false, true},
  OpTraits{Op::exscan, "exscan", Op::exscan, Shape::vector, false, true},
  OpTraits{Op::neighbor_allgather, "neighbor_allgather", Op::neighbor_allgather, Shape::unknown},
  OpTraits{Op::neighbor_allgatherv, "neighbor_allgatherv", Op::neighbor_allgather, Shape::unknown, false, false, Op::neighbor_allgather},
  OpTraits{Op::neighbor_alltoall, "neighbor_alltoall", Op::neighbor_alltoall, Shape::unknown},
  OpTraits{Op::neighbor_alltoallv, "neighbor_alltoallv", Op::neighbor_alltoall, Shape::unknown, false, false, Op::neighbor_alltoall},
  OpTraits{Op::neighbor_alltoallw, "neighbor_alltoallw", Op::neighbor_alltoall, Shape::unknown, false, false, Op::neighbor_alltoall},
  OpTraits{Op::halo, "halo", Op::halo, Shape::unknown},
  OpTraits{Op::halo_reverse, "halo_reverse", Op::halo, Shape::unknown},
}};
// clang-format on

// Those that have algorithms and rules. Halos have routes instead.
inline constexpr auto all_ops = std::span(op_traits).first<static_cast<std::size_t>(Op::halo)>();

template <class T>
using PerOp = std::array<T, all_ops.size()>;

constexpr std::size_t index(Op op) { return static_cast<std::size_t>(op); }
constexpr const OpTraits& traits(Op op) { return op_traits[index(op)]; }
constexpr std::string_view name(Op op) { return traits(op).name; }
constexpr Op family(Op op) { return traits(op).family; }

constexpr bool is_among_neighbors(Op op) {
  return family(op) == Op::neighbor_allgather || family(op) == Op::neighbor_alltoall;
}
constexpr bool is_scan(Op op) { return op == Op::scan || op == Op::exscan; }
// How many ranks from 0 on make up a scan's result on `rank`.
constexpr int scanned_ranks(Op op, int rank) { return op == Op::scan ? rank + 1 : rank; }

constexpr bool has_equal_blocks(Op op) {
  return traits(op).shape == Shape::vector || traits(op).shape == Shape::even;
}

// Whether the input, or the output, holds a block for each rank.
constexpr bool takes_all_blocks(Op op) {
  return family(op) == Op::scatter || family(op) == Op::alltoall ||
         family(op) == Op::reduce_scatter;
}
constexpr bool gives_all_blocks(Op op) {
  return family(op) == Op::gather || family(op) == Op::allgather || family(op) == Op::alltoall;
}

// Whether an algorithm can be told to work in place. For the others, the engine copies the input.
constexpr bool works_in_place(Op op) {
  return family(op) != Op::alltoall && family(op) != Op::reduce_scatter && op != Op::exscan &&
         !is_among_neighbors(op);
}

}  // namespace copse
