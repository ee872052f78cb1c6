// A *timer* reads the arguments of an MPI call that is no collective, for the profile, the trace
// and the watchdog. Its `time` gets the TimedCall, a function that makes the call, and the
// arguments.
#pragma once

#include <mpi.h>

#include <tuple>
#include <type_traits>

#include "pmpi/timed_call.hpp"

namespace copse::pmpi::timers {

using Manner = TimedCall::Manner;
using enum profile::CallClass;

// As it is, it reads no argument.
template <profile::CallClass Class, Manner How>
struct Timer {
  static constexpr profile::CallClass call_class = Class;
  static constexpr Manner manner = How;

  static int time(TimedCall& timed, auto call, auto... /*arguments*/) {
    return timed.run(How, call);
  }
};

// The place for a request, if the last of these arguments is one. Otherwise null.
MPI_Request* request_among(auto... arguments) {
  MPI_Request* last = nullptr;
  [[maybe_unused]] const auto look_at = [&]<class Argument>(Argument argument) {
    if constexpr (std::is_same_v<Argument, MPI_Request*>) last = argument;
  };
  (look_at(arguments), ...);
  return last;
}

// Point-to-point

using LocalMessages = Timer<point_to_point, Manner::unwatched>;
using BlockingMessages = Timer<point_to_point, Manner::blocking>;
using PollMessages = Timer<point_to_point, Manner::polling>;

struct Send : BlockingMessages {
  static int time(TimedCall& timed, auto call, const void*, MPI_Count count, MPI_Datatype type,
                  int peer, int tag, MPI_Comm comm) {
    const Address to{peer, tag, comm, true};
    timed.need_message(to);
    return timed.run(manner, call, [&] { timed.count_message(to, {count, type}); });
  }
};

struct StartSend : LocalMessages {
  static int time(TimedCall& timed, auto call, const void*, MPI_Count count, MPI_Datatype type,
                  int peer, int tag, MPI_Comm comm, const MPI_Request* request) {
    const Address to{peer, tag, comm, true};
    return timed.run(manner, call, [&] {
      timed.count_message(to, {count, type});
      timed.note_request(*request, to);
    });
  }
};

struct SetUpSend : LocalMessages {
  static int time(TimedCall& timed, auto call, const void*, MPI_Count count, MPI_Datatype type,
                  int peer, int tag, MPI_Comm comm, const MPI_Request* request) {
    return timed.run(manner, call,
                     [&] { timed.note_request(*request, {peer, tag, comm, true}, {count, type}); });
  }
};

template <bool IsSend>
struct SetUpPartitioned : LocalMessages {
  static int time(TimedCall& timed, auto call, const void*, int partitions, MPI_Count count,
                  MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Info,
                  const MPI_Request* request) {
    return timed.run(manner, call, [&] {
      timed.note_request(*request, {peer, tag, comm, IsSend},
                         {IsSend ? partitions * count : 0, type});
    });
  }
};

template <class Base>
struct Look : Base {
  static int time(TimedCall& timed, auto call, int peer, int tag, MPI_Comm comm,
                  auto... /*results*/) {
    timed.need_message({peer, tag, comm, false});
    return timed.run(Base::manner, call);
  }
};
using Probe = Look<BlockingMessages>;
using Iprobe = Look<PollMessages>;

struct Receive : BlockingMessages {
  static int time(TimedCall& timed, auto call, void*, MPI_Count, MPI_Datatype, int peer, int tag,
                  MPI_Comm comm, MPI_Status*) {
    return Probe::time(timed, call, peer, tag, comm);
  }
};

struct StartReceive : LocalMessages {
  static int time(TimedCall& timed, auto call, void*, MPI_Count, MPI_Datatype, int peer, int tag,
                  MPI_Comm comm, const MPI_Request* request) {
    return timed.run(manner, call, [&] { timed.note_request(*request, {peer, tag, comm, false}); });
  }
};

// Its request is the last argument.
template <profile::CallClass Class>
struct StartOther : Timer<Class, Manner::unwatched> {
  static int time(TimedCall& timed, auto call, auto... arguments) {
    return timed.run(Manner::unwatched, call,
                     [&] { timed.note_request(*request_among(arguments...), Class); });
  }
};
using StartUnknown = StartOther<point_to_point>;

// Blocking or not. A request stands for the receive.
struct SendAndReceive : BlockingMessages {
  static int time(TimedCall& timed, auto call, const void*, MPI_Count count, MPI_Datatype type,
                  int destination, int out_tag, void*, MPI_Count, MPI_Datatype, int source,
                  int in_tag, MPI_Comm comm, auto result) {
    const Address to{destination, out_tag, comm, true};
    const Address from{source, in_tag, comm, false};
    const MPI_Request* const request = request_among(result);
    if (request == nullptr) {
      timed.need_message(from);
      timed.need_message(to);
    }
    return timed.run(request == nullptr ? manner : Manner::unwatched, call, [&] {
      timed.count_message(to, {count, type});
      if (request != nullptr) timed.note_request(*request, from);
    });
  }
};

struct Swap : BlockingMessages {
  static int time(TimedCall& timed, auto call, void* data, MPI_Count count, MPI_Datatype type,
                  int destination, int out_tag, auto... rest) {
    return SendAndReceive::time(timed, call, data, count, type, destination, out_tag, data, count,
                                type, rest...);
  }
};

// Requests

template <Manner How>
struct Several : Timer<point_to_point, How> {
  static int time(TimedCall& timed, auto call, int count, const MPI_Request* handles,
                  auto... /*results*/) {
    timed.need_requests(count, handles);
    return timed.run(How, call);
  }
};
template <Manner How>
struct One : Several<How> {
  static int time(TimedCall& timed, auto call, const MPI_Request* handle, auto... /*results*/) {
    return Several<How>::time(timed, call, 1, handle);
  }
};

struct Inspect : PollMessages {
  static int time(TimedCall& timed, auto call, MPI_Request handle, auto... /*results*/) {
    return One<manner>::time(timed, call, &handle);
  }
};

struct StartAll : LocalMessages {
  static int time(TimedCall& timed, auto call, int count, const MPI_Request* handles) {
    return timed.run(manner, call, [&] { timed.count_starts(std::span(handles, count)); });
  }
};

struct Start : LocalMessages {
  static int time(TimedCall& timed, auto call, const MPI_Request* handle) {
    return StartAll::time(timed, call, 1, handle);
  }
};

// One-sided

using LocalWindow = Timer<one_sided, Manner::unwatched>;
using BlockingWindow = Timer<one_sided, Manner::blocking>;
using PollWindow = Timer<one_sided, Manner::polling>;

// `request` is one argument, or none.
int time_access(TimedCall& timed, auto call, MPI_Win window, int target, Amount sent,
                Amount fetched, auto... request) {
  return timed.run(Manner::unwatched, call, [&] {
    timed.count_access(window, target, sent, fetched);
    (timed.note_request(*request, one_sided), ...);
  });
}

struct Put : LocalWindow {
  static int time(TimedCall& timed, auto call, const void*, MPI_Count count, MPI_Datatype type,
                  int target, MPI_Aint, MPI_Count, MPI_Datatype, MPI_Win window, auto... request) {
    return time_access(timed, call, window, target, {count, type}, {}, request...);
  }
};

struct Get : LocalWindow {
  static int time(TimedCall& timed, auto call, void*, MPI_Count count, MPI_Datatype type,
                  int target, MPI_Aint, MPI_Count, MPI_Datatype, MPI_Win window, auto... request) {
    return time_access(timed, call, window, target, {}, {count, type}, request...);
  }
};

struct Accumulate : LocalWindow {
  static int time(TimedCall& timed, auto call, const void*, MPI_Count count, MPI_Datatype type,
                  int target, MPI_Aint, MPI_Count, MPI_Datatype, MPI_Op, MPI_Win window,
                  auto... request) {
    return time_access(timed, call, window, target, {count, type}, {}, request...);
  }
};

// With MPI_NO_OP, the first buffer's arguments may be anything.
struct GetAccumulate : LocalWindow {
  static int time(TimedCall& timed, auto call, const void*, MPI_Count count, MPI_Datatype type,
                  void*, MPI_Count result_count, MPI_Datatype result_type, int target, MPI_Aint,
                  MPI_Count, MPI_Datatype, MPI_Op op, MPI_Win window, auto... request) {
    return time_access(timed, call, window, target, {op != MPI_NO_OP ? count : 0, type},
                       {result_count, result_type}, request...);
  }
};

struct FetchAndOp : LocalWindow {
  static int time(TimedCall& timed, auto call, const void*, void*, MPI_Datatype type, int target,
                  MPI_Aint, MPI_Op op, MPI_Win window) {
    return time_access(timed, call, window, target, {op != MPI_NO_OP ? 1 : 0, type}, {1, type});
  }
};

struct CompareAndSwap : LocalWindow {
  static int time(TimedCall& timed, auto call, const void*, const void*, void*, MPI_Datatype type,
                  int target, MPI_Aint, MPI_Win window) {
    return time_access(timed, call, window, target, {2, type}, {1, type});
  }
};

// The window is the last argument, and the communicator so many before it.
template <std::size_t Before>
struct MakeWindow : BlockingWindow {
  static int time(TimedCall& timed, auto call, auto... arguments) {
    constexpr std::size_t last = sizeof...(arguments) - 1;
    const std::tuple given(arguments...);
    return timed.run(manner, call, [&] {
      timed.note_window(*std::get<last>(given), std::get<last - Before>(given));
    });
  }
};

struct FreeWindow : BlockingWindow {
  static int time(TimedCall& timed, auto call, const MPI_Win* window) {
    if (window != nullptr) timed.notes().remove_window(*window);
    return timed.run(manner, call);
  }
};

// I/O

using File = Timer<io, Manner::unwatched>;

// `result` is a status, a request or nothing.
struct Transfer : File {
  static int time(TimedCall& timed, auto call, MPI_File, const void*, MPI_Count count,
                  MPI_Datatype type, auto... result) {
    return timed.run(manner, call, [&] {
      timed.count_transfer({count, type});
      if (const MPI_Request* const request = request_among(result...))
        timed.note_request(*request, io);
    });
  }
};

struct TransferAt : File {
  static int time(TimedCall& timed, auto call, MPI_File file, MPI_Offset, auto... rest) {
    return Transfer::time(timed, call, file, rest...);
  }
};

// Communicators

using Construct = Timer<communicators, Manner::blocking>;
using StartConstruct = StartOther<communicators>;
using Connect = Timer<communicators, Manner::unwatched>;  // it waits for another job

}  // namespace copse::pmpi::timers
