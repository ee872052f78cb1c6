// The entry points for those Fortran bindings of the MPICH family that bypass the C symbols. Its
// handles are the same integers in both languages. Every argument comes by address, and the last
// is for the error code, and may be absent.
#pragma once

#include <dlfcn.h>
#include <mpi.h>

#include <utility>

#include "pmpi/collectives.hpp"
#include "pmpi/constructor_calls.hpp"
#include "pmpi/profiling_calls.hpp"
#include "pmpi/request_calls.hpp"

namespace copse::pmpi::fortran {

int call(auto next, auto... arguments) {
  int code = MPI_SUCCESS;
  next(arguments..., &code);
  return code;
}

inline void finish(int* optional_code, int code) {
  if (optional_code != nullptr) *optional_code = code;
}

inline void set_attribute(void (*next)(const MPI_Comm*, Address, Address, int*),
                          const MPI_Comm* comm, Address key, Address value, int* code) {
  const Failure failure = guarded([&] { Job::precede_attribute(*comm); });
  // The program's own place for the code, which may be wider than an int.
  failure ? finish(code, failure.raise(*comm)) : next(comm, key, value, code);
}

// `Count` arguments lie between the parent and the result.
template <Birth Kind, std::size_t Count, class = std::make_index_sequence<Count>>
struct Constructor;

template <Birth Kind, std::size_t Count, std::size_t... Positions>
struct Constructor<Kind, Count, std::index_sequence<Positions...>> {
  template <std::size_t>
  using Given = Address;

  static void blocking(void (*next)(const MPI_Comm*, Given<Positions>..., MPI_Comm*, int*),
                       const MPI_Comm* parent, Given<Positions>... given, MPI_Comm* child,
                       int* code) {
    finish(code,
           construct(Kind, *parent, child, [=] { return call(next, parent, given..., child); }));
  }

  static void nonblocking(void (*next)(const MPI_Comm*, Given<Positions>..., MPI_Comm*, Address,
                                       int*),
                          const MPI_Comm* parent, Given<Positions>... given, MPI_Comm* child,
                          Address request, int* code) {
    finish(code, construct(Kind, *parent, child,
                           [=] { return call(next, parent, given..., child, request); }));
  }
};

inline void abort_job(void (*next)(Address, Address, int*), Address comm, Address status,
                      int* code) {
  precede_abort();
  next(comm, status, code);
}

inline void control(void (*next)(const int*, int*), const int* level, int* code) {
  control_profile(*level);
  next(level, code);
}

// Fortran adds a string's length after all other arguments.
inline void set_name(void (*next)(const MPI_Comm*, Address, int*, std::size_t),
                     const MPI_Comm* comm, Address name, int* code, std::size_t length) {
  int own_code = MPI_SUCCESS;
  next(comm, name, &own_code, length);
  if (own_code == MPI_SUCCESS) note_name(*comm);
  finish(code, own_code);
}

inline void barrier(void (*next)(const MPI_Comm*, int*), const MPI_Comm* comm, int* code) {
  finish(code, intercept<Op::barrier, Form::blocking>({*comm}, nullptr,
                                                      [=] { return call(next, comm); }));
}

inline void ibarrier(void (*next)(const MPI_Comm*, MPI_Request*, int*), const MPI_Comm* comm,
                     MPI_Request* request, int* code) {
  finish(code, intercept<Op::barrier, Form::nonblocking>(
                   {*comm}, request, [=] { return call(next, comm, request); }));
}

inline void barrier_init(void (*next)(const MPI_Comm*, Address, MPI_Request*, int*),
                         const MPI_Comm* comm, Address info, MPI_Request* request, int* code) {
  finish(code, intercept<Op::barrier, Form::persistent>(
                   {*comm}, request, [=] { return call(next, comm, info, request); }));
}

inline void start(void (*next)(MPI_Request*, int*), MPI_Request* handle, int* code) {
  finish(code, start_each(1, handle, [=](int, MPI_Request*) { return call(next, handle); }));
}

inline void start_all(void (*next)(const int*, MPI_Request*, int*), const int* count,
                      MPI_Request* handles, int* code) {
  finish(code, start_each(*count, handles, [=](int length, MPI_Request* first) {
           return call(next, &length, first);
         }));
}

inline void free_request(void (*next)(MPI_Request*, int*), MPI_Request* handle, int* code) {
  finish(code, release(handle, [=] { return call(next, handle); }));
}

// `use mpi_f08` lays a status out as C does, but has an MPI_STATUSES_IGNORE of its own. An MPI that
// was built without Fortran lacks the symbol, so the back end cannot link to it.
inline MPI_Status* as_in_c(MPI_Status* statuses) {
  static const auto* const ignore =
      static_cast<MPI_Status* const*>(dlsym(RTLD_DEFAULT, "MPI_F08_STATUSES_IGNORE"));
  return ignore == nullptr || statuses == *ignore ? MPI_STATUSES_IGNORE : statuses;
}

inline void wait_all(void (*next)(const int*, MPI_Request*, MPI_Status*, int*), const int* count,
                     MPI_Request* handles, MPI_Status* statuses, int* code) {
  const auto call_mpi = [=] { return call(next, count, handles, statuses); };
  finish(code, complete(handles_of(*count, handles), call_mpi, {{as_in_c(statuses), count}}));
}

inline void test_all(void (*next)(const int*, MPI_Request*, int*, MPI_Status*, int*),
                     const int* count, MPI_Request* handles, int* flag, MPI_Status* statuses,
                     int* code) {
  const auto call_mpi = [=] { return call(next, count, handles, flag, statuses); };
  finish(code, complete(handles_of(*count, handles), call_mpi, {{as_in_c(statuses), count, flag}}));
}

inline void complete_some(void (*next)(const int*, MPI_Request*, int*, Address, MPI_Status*, int*),
                          const int* count, MPI_Request* handles, int* completed, Address indices,
                          MPI_Status* statuses, int* code) {
  const auto call_mpi = [=] { return call(next, count, handles, completed, indices, statuses); };
  finish(code, complete(handles_of(*count, handles), call_mpi, {{as_in_c(statuses), completed}}));
}

template <class... Results>
struct Completions {
  static void complete(void (*next)(MPI_Request*, Results..., int*), MPI_Request* handle,
                       Results... results, int* code) {
    finish(code, pmpi::complete({handle, 1}, [=] { return call(next, handle, results...); }));
  }

  static void complete_many(void (*next)(const int*, MPI_Request*, Results..., int*),
                            const int* count, MPI_Request* handles, Results... results, int* code) {
    finish(code, pmpi::complete(handles_of(*count, handles),
                                [=] { return call(next, count, handles, results...); }));
  }

  static void inspect(void (*next)(const MPI_Request*, Results..., int*), const MPI_Request* handle,
                      Results... results, int* code) {
    finish(code, pmpi::inspect(1, handle, [=](const MPI_Request* used) {
             return call(next, used, results...);
           }));
  }

  static void inspect_many(void (*next)(const int*, const MPI_Request*, Results..., int*),
                           const int* count, const MPI_Request* handles, Results... results,
                           int* code) {
    finish(code, pmpi::inspect(*count, handles, [=](const MPI_Request* used) {
             return call(next, count, used, results...);
           }));
  }
};

using OneResult = Completions<Address>;
using TwoResults = Completions<Address, Address>;
using ThreeResults = Completions<Address, Address, Address>;

}  // namespace copse::pmpi::fortran
