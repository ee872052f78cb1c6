#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace copse {

// The collective operations. Settings, selection and the profile all go by this list.
enum class Op : std::uint8_t { barrier, bcast, scatter, gather, allgather, reduce, allreduce };

struct OpTraits {
  Op op;
  std::string_view name;  // MPI's, in lower case
  bool rooted = false;
  bool reduces = false;
};

inline constexpr std::array all_ops{
    OpTraits{.op = Op::barrier, .name = "barrier"},
    OpTraits{.op = Op::bcast, .name = "bcast", .rooted = true},
    OpTraits{.op = Op::scatter, .name = "scatter", .rooted = true},
    OpTraits{.op = Op::gather, .name = "gather", .rooted = true},
    OpTraits{.op = Op::allgather, .name = "allgather"},
    OpTraits{.op = Op::reduce, .name = "reduce", .rooted = true, .reduces = true},
    OpTraits{.op = Op::allreduce, .name = "allreduce", .reduces = true},
};

template <class T>
using PerOp = std::array<T, all_ops.size()>;

constexpr std::size_t index(Op op) { return static_cast<std::size_t>(op); }
constexpr const OpTraits& traits(Op op) { return all_ops[index(op)]; }
constexpr std::string_view name(Op op) { return traits(op).name; }

// The operation that a user means by `text`. Throws an Error that lists the choices.
Op parse_op(std::string_view text);

}  // namespace copse
