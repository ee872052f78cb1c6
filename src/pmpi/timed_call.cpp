#include "pmpi/timed_call.hpp"

#include <algorithm>
#include <utility>

namespace copse::pmpi {
namespace {

// `communicator` may be null.
observe::Envelope envelope_of(const Address& address, const Communicator* communicator) {
  observe::Envelope envelope{
      .tag = address.tag == MPI_ANY_TAG ? observe::Envelope::any_tag : address.tag,
      .is_send = address.is_send};
  if (communicator == nullptr || !communicator->is_identified()) return envelope;
  const std::vector<int>& members = communicator->group().members();
  envelope.context = communicator->context();
  if (address.peer == MPI_ANY_SOURCE) envelope.peer = profile::any_rank;
  if (address.peer >= 0 && std::cmp_less(address.peer, members.size()))
    envelope.peer = members[address.peer];
  return envelope;
}

// MPICH takes any type for an empty buffer.
std::size_t bytes_in(const Amount& amount) {
  MPI_Count type_bytes = 0;
  if (amount.count > 0) check(PMPI_Type_size_x(amount.type, &type_bytes));
  return amount.count * std::max<MPI_Count>(type_bytes, 0);
}

}  // namespace

void TimedCall::need_message(const Address& address) {
  if (address.peer != MPI_PROC_NULL)
    need(envelope_of(address, shim_.communicators().find_known(address.comm)));
}

// A Wait belongs to one-sided calls or to I/O if any of its requests does.
void TimedCall::need_requests(int count, const MPI_Request* handles) {
  if (count <= 0 || handles == nullptr) return;
  std::size_t visited = 0;
  notes().visit(std::span(handles, count), [&](const HandleNotes::Request* note) {
    if (note != nullptr && note->envelope) {
      need(*note->envelope);
    } else if (note == nullptr || !note->is_void) {
      need_more();
    }
    if (note != nullptr && note->call_class != profile::CallClass::point_to_point)
      set_class(note->call_class);
    if (++visited > observe::ThreadLog::most_envelopes) need_more();
    return visited <= observe::ThreadLog::most_envelopes;
  });
}

void TimedCall::count_message(const Address& address, const Amount& amount) {
  if (address.peer == MPI_PROC_NULL) return;
  count_sent(envelope_of(address, &shim_.communicators().find(address.comm)).peer,
             bytes_in(amount));
}

void TimedCall::count_access(MPI_Win window, int target, const Amount& sent,
                             const Amount& fetched) {
  if (target == MPI_PROC_NULL) return;
  const int peer = notes().job_rank(window, target);
  if (sent.count > 0) count_sent(peer, bytes_in(sent));
  if (fetched.count > 0) count_fetched(peer, bytes_in(fetched));
}

void TimedCall::count_transfer(const Amount& amount) { count_bytes(bytes_in(amount)); }

void TimedCall::count_starts(std::span<const MPI_Request> handles) {
  notes().visit(handles, [&](const HandleNotes::Request* note) {
    if (note != nullptr && note->envelope && note->bytes_at_start > 0)
      count_sent(note->envelope->peer, note->bytes_at_start);
    return true;
  });
}

void TimedCall::note_request(MPI_Request handle, const Address& address, const Amount& at_start) {
  if (address.peer == MPI_PROC_NULL) return notes().add(handle, {.is_void = true});
  notes().add(handle, {profile::CallClass::point_to_point,
                       envelope_of(address, &shim_.communicators().find(address.comm)),
                       bytes_in(at_start)});
}

void TimedCall::note_request(MPI_Request handle, profile::CallClass call_class) const {
  notes().add(handle, {call_class});
}

void TimedCall::note_window(MPI_Win window, MPI_Comm comm) {
  const Communicator& communicator = shim_.communicators().find(comm);
  if (communicator.is_identified()) notes().add_window(window, communicator.shared_group());
}

}  // namespace copse::pmpi
