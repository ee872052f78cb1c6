// The table of collectives, and the way into each of their entry points.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "buffer.hpp"
#include "support/mpi4.hpp"

namespace copse::test {

enum class Kind : std::uint8_t {
  barrier,
  bcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  reduce,
  allreduce,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  exscan,
  neighbor_allgather,
  neighbor_allgatherv,
  neighbor_alltoall,
  neighbor_alltoallv,
  neighbor_alltoallw
};

// Whose data reaches a rank.
enum class Flow : std::uint8_t {
  none,
  from_root,
  to_root,
  all,
  up_to_self,
  below_self,
  neighbours
};

enum class Form : std::uint8_t { blocking, nonblocking, persistent };

struct Collective {
  Kind kind;
  const char* name;
  Flow flow;
  bool personal;  // Each destination gets a block of its own.
  Shape shape;    // Of a side that has a block for each peer.
  bool reduces;
};

constexpr auto collectives = [] {
  using enum Kind;
  using enum Flow;
  using enum Shape;
  return std::to_array<Collective>({
      {barrier, "barrier", none, false, adjacent, false},
      {bcast, "bcast", from_root, false, adjacent, false},
      {gather, "gather", to_root, false, adjacent, false},
      {gatherv, "gatherv", to_root, false, displaced, false},
      {scatter, "scatter", from_root, true, adjacent, false},
      {scatterv, "scatterv", from_root, true, displaced, false},
      {allgather, "allgather", all, false, adjacent, false},
      {allgatherv, "allgatherv", all, false, displaced, false},
      {alltoall, "alltoall", all, true, adjacent, false},
      {alltoallv, "alltoallv", all, true, displaced, false},
      {alltoallw, "alltoallw", all, true, typed, false},
      {reduce, "reduce", to_root, false, adjacent, true},
      {allreduce, "allreduce", all, false, adjacent, true},
      {reduce_scatter, "reduce_scatter", all, true, adjacent, true},
      {reduce_scatter_block, "reduce_scatter_block", all, true, adjacent, true},
      {scan, "scan", up_to_self, false, adjacent, true},
      {exscan, "exscan", below_self, false, adjacent, true},
      {neighbor_allgather, "neighbor_allgather", neighbours, false, adjacent, false},
      {neighbor_allgatherv, "neighbor_allgatherv", neighbours, false, displaced, false},
      {neighbor_alltoall, "neighbor_alltoall", neighbours, true, adjacent, false},
      {neighbor_alltoallv, "neighbor_alltoallv", neighbours, true, displaced, false},
      {neighbor_alltoallw, "neighbor_alltoallw", neighbours, true, typed, false},
  });
}();
constexpr auto collectives_without_topology = static_cast<std::size_t>(Kind::neighbor_allgather);

template <class Blocking, class Nonblocking, class Persistent>
struct Entries {
  Blocking blocking;
  Nonblocking nonblocking;
  Persistent persistent;
};
template <class... Functions>
Entries(Functions...) -> Entries<Functions...>;

template <bool Second>
auto choose(auto first, auto second) {
  if constexpr (Second) {
    return second;
  } else {
    return first;
  }
}

#define FORMS(name, iname, suffix) \
  Entries { MPI_##name##suffix, MPI_##iname##suffix, MPI_##name##_init##suffix }

#if !defined(OPEN_MPI) && MPI_VERSION >= 4
constexpr bool has_large_counts = true;
#define ENTRIES(name, iname) choose<Large>(FORMS(name, iname, ), FORMS(name, iname, _c))
#else
constexpr bool has_large_counts = false;
#define ENTRIES(name, iname) FORMS(name, iname, )
#endif

// What an entry point may ask about one side.
template <bool Large>
struct Side {
  using Count = std::conditional_t<Large, MPI_Count, int>;
  using Displacement = std::conditional_t<Large, MPI_Aint, int>;

  void* data = nullptr;
  Count count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const Count* counts = nullptr;
  const Displacement* starts = nullptr;
  const MPI_Aint* wide_starts = nullptr;
  const MPI_Datatype* types = nullptr;
};

struct Envelope {
  Kind kind;
  Form form;
  MPI_Comm comm;
  int root;
  bool is_root;
  MPI_Op op;
  MPI_Request* request;
};

// `s` sends and `r` receives.
template <bool Large>
void invoke(const Envelope& call, const Side<Large>& s, const Side<Large>& r) {
  const auto enter = [&call](auto forms, auto... arguments) {
    const auto [blocking, nonblocking, persistent] = forms;
    if (call.form == Form::blocking) blocking(arguments..., call.comm);
    if (call.form == Form::nonblocking) nonblocking(arguments..., call.comm, call.request);
    if (call.form == Form::persistent) {
      persistent(arguments..., call.comm, MPI_INFO_NULL, call.request);
    }
  };
  const auto plain = [&](auto forms, auto... root) {
    enter(forms, s.data, s.count, s.type, r.data, r.count, r.type, root...);
  };
  const auto gather_v = [&](auto forms, auto... root) {
    enter(forms, s.data, s.count, s.type, r.data, r.counts, r.starts, r.type, root...);
  };
  const auto exchange_v = [&](auto forms) {
    enter(forms, s.data, s.counts, s.starts, s.type, r.data, r.counts, r.starts, r.type);
  };
  const Side<Large>& input = s.data == MPI_IN_PLACE ? r : s;
  const auto reduction = [&](auto forms, auto count, auto... root) {
    enter(forms, s.data, r.data, count, input.type, call.op, root...);
  };
  const Side<Large>& only = call.is_root ? s : r;

  switch (call.kind) {
    using enum Kind;
    case barrier: return enter(FORMS(Barrier, Ibarrier, ));
    case bcast: return enter(ENTRIES(Bcast, Ibcast), only.data, only.count, only.type, call.root);
    case gather: return plain(ENTRIES(Gather, Igather), call.root);
    case gatherv: return gather_v(ENTRIES(Gatherv, Igatherv), call.root);
    case scatter: return plain(ENTRIES(Scatter, Iscatter), call.root);
    case scatterv:
      return enter(ENTRIES(Scatterv, Iscatterv), s.data, s.counts, s.starts, s.type, r.data,
                   r.count, r.type, call.root);
    case allgather: return plain(ENTRIES(Allgather, Iallgather));
    case allgatherv: return gather_v(ENTRIES(Allgatherv, Iallgatherv));
    case alltoall: return plain(ENTRIES(Alltoall, Ialltoall));
    case alltoallv: return exchange_v(ENTRIES(Alltoallv, Ialltoallv));
    case alltoallw:
      return enter(ENTRIES(Alltoallw, Ialltoallw), s.data, s.counts, s.starts, s.types, r.data,
                   r.counts, r.starts, r.types);
    case reduce: return reduction(ENTRIES(Reduce, Ireduce), input.count, call.root);
    case allreduce: return reduction(ENTRIES(Allreduce, Iallreduce), input.count);
    case reduce_scatter: return reduction(ENTRIES(Reduce_scatter, Ireduce_scatter), input.counts);
    case reduce_scatter_block:
      return reduction(ENTRIES(Reduce_scatter_block, Ireduce_scatter_block), input.count);
    case scan: return reduction(ENTRIES(Scan, Iscan), input.count);
    case exscan: return reduction(ENTRIES(Exscan, Iexscan), input.count);
    case neighbor_allgather: return plain(ENTRIES(Neighbor_allgather, Ineighbor_allgather));
    case neighbor_allgatherv: return gather_v(ENTRIES(Neighbor_allgatherv, Ineighbor_allgatherv));
    case neighbor_alltoall: return plain(ENTRIES(Neighbor_alltoall, Ineighbor_alltoall));
    case neighbor_alltoallv: return exchange_v(ENTRIES(Neighbor_alltoallv, Ineighbor_alltoallv));
    case neighbor_alltoallw:
      return enter(ENTRIES(Neighbor_alltoallw, Ineighbor_alltoallw), s.data, s.counts,
                   s.wide_starts, s.types, r.data, r.counts, r.wide_starts, r.types);
  }
}

#undef ENTRIES
#undef FORMS

}  // namespace copse::test
