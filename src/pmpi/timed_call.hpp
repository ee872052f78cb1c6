#pragma once

#include <mpi.h>

#include <optional>
#include <span>

#include "observe/timed_call.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

// The arguments that address a message.
struct Address {
  int peer;
  int tag;
  MPI_Comm comm;
  bool is_send;
};

// The arguments that give a buffer's length.
struct Amount {
  MPI_Count count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

// A timed call, in the MPI's terms. Until the MPI has accepted the arguments, nothing here passes
// one to it, so a bad one reaches the error handler just as it would without a profile.
class TimedCall : public observe::TimedCall {
 public:
  TimedCall(Shim& shim, observe::ThreadLog& log, const profile::ThreadLedger::Call& call,
            const void* frame)
      : observe::TimedCall(log, call, frame), shim_(shim) {}

  // These are due before run().
  void need_message(const Address& address);
  void need_requests(int count, const MPI_Request* handles);

  // Calls `note` if the call has succeeded.
  int run(Manner manner, auto call, auto note) {
    const int code = observe::TimedCall::run(manner, call);
    if (code == MPI_SUCCESS && Shim::current() == &shim_) guarded(note);
    return code;
  }
  using observe::TimedCall::run;

  // These are for `note`.
  void count_message(const Address& address, const Amount& amount);
  void count_access(MPI_Win window, int target, const Amount& sent, const Amount& fetched);
  void count_transfer(const Amount& amount);
  void count_starts(std::span<const MPI_Request> handles);
  // `at_start` is what a persistent send moves.
  void note_request(MPI_Request handle, const Address& address, const Amount& at_start = {});
  void note_request(MPI_Request handle, profile::CallClass call_class) const;
  void note_window(MPI_Win window, MPI_Comm comm);

  HandleNotes& notes() const { return *shim_.handle_notes(); }

 private:
  Shim& shim_;
};

}  // namespace copse::pmpi
