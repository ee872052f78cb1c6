#include "pmpi/host.hpp"

#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>

#include "base/pool.hpp"
#include "pmpi/abi.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/inside_copse.hpp"
#include "pmpi/mpi_transport.hpp"

namespace copse::pmpi {
namespace {

// One of the bootstrap's collectives, of which only one is under way at a time.
struct Collective : Immovable {
  ~Collective() {
    if (op != MPI_OP_NULL) PMPI_Op_free(&op);
    if (type != MPI_DATATYPE_NULL) PMPI_Type_free(&type);
  }

  static inline p2p::Bootstrap::Combine combine = nullptr;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
};

void* start_allgather(MPI_Comm comm, std::span<const std::byte> mine, std::span<std::byte> all) {
  auto collective = std::make_unique<Collective>();
  const int bytes = static_cast<int>(mine.size());
  check(PMPI_Iallgather(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm,
                        &collective->request));
  return collective.release();
}

void* start_allreduce(MPI_Comm comm, std::span<std::byte> value, p2p::Bootstrap::Combine combine) {
  // NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
  const auto apply = [](void* lower, void* higher, int* count, MPI_Datatype*) {
    if (*count > 0)
      Collective::combine(static_cast<const std::byte*>(lower), static_cast<std::byte*>(higher));
  };
  auto collective = std::make_unique<Collective>();
  Collective::combine = combine;
  check(PMPI_Type_contiguous(static_cast<int>(value.size()), MPI_BYTE, &collective->type));
  check(PMPI_Type_commit(&collective->type));
  check(PMPI_Op_create(apply, 0, &collective->op));
  check(PMPI_Iallreduce(MPI_IN_PLACE, value.data(), 1, collective->type, collective->op, comm,
                        &collective->request));
  return collective.release();
}

// A request that is not complete until end_open_request().
int start_open_request(MPI_Request& request) {
  return PMPI_Grequest_start([](void*, MPI_Status*) -> int { return MPI_SUCCESS; },
                             [](void*) -> int { return MPI_SUCCESS; }, never_cancel, nullptr,
                             &request);
}

void end_open_request(MPI_Request& request) {
  PMPI_Grequest_complete(request);
  PMPI_Request_free(&request);
}

thread_local bool was_refused = false;

// NOLINTNEXTLINE(*-variadic-functions): MPI's signature
void note_refusal(MPI_Comm*, int*, ...) { was_refused = true; }

// Of the call that has just returned `code`. MPICH 5 returns success once a handler has been told.
bool is_accepted(int code) { return !std::exchange(was_refused, false) && code == MPI_SUCCESS; }

// Not by MPI_ERRORS_RETURN, whose value in the standard ABI means MPI_ERRORS_ABORT to Intel MPI
// 2021.17.
void let_errors_return(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  check(PMPI_Comm_create_errhandler(note_refusal, &handler));
  check(PMPI_Comm_set_errhandler(comm, handler));
  check(PMPI_Errhandler_free(&handler));
}

int highest_tag_of(MPI_Comm comm) {
  constexpr int least_that_the_standard_allows = 32'767;
  const int* highest = nullptr;
  int is_set = 0;
  check(PMPI_Comm_get_attr(comm, MPI_TAG_UB, static_cast<void*>(&highest), &is_set));
  return is_set != 0 ? *highest : least_that_the_standard_allows;
}

bool is_tcp_connection(const std::filesystem::directory_entry& entry) {
  const int descriptor = std::stoi(entry.path().filename());
  int protocol = 0;
  socklen_t protocol_bytes = sizeof protocol;
  sockaddr peer{};
  socklen_t peer_bytes = sizeof peer;
  return getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &protocol_bytes) == 0 &&
         protocol == IPPROTO_TCP && getpeername(descriptor, &peer, &peer_bytes) == 0;
}

bool has_loaded_ucx() { return dlsym(RTLD_DEFAULT, "ucp_worker_progress") != nullptr; }

// UCX does not tell which transports it has taken. But after the roll call it has connected to
// several ranks, and copse has not opened any socket yet.
bool has_tcp_connection() {
  std::error_code unreadable;
  return std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/fd", unreadable),
                             is_tcp_connection);
}

}  // namespace

bool has_thread_multiple() {
  int level = MPI_THREAD_SINGLE;
  int is_initialized = 0;
  int is_finalized = 0;
  check(PMPI_Initialized(&is_initialized));
  check(PMPI_Finalized(&is_finalized));
  if (is_initialized != 0 && is_finalized == 0) check(PMPI_Query_thread(&level));
  return level == MPI_THREAD_MULTIPLE;
}

Host::Host(const JobFacts& facts, MPI_Comm world, MPI_Comm self)
    : facts_(facts), highest_tag_(highest_tag_of(world)) {
  MPI_Group everyone = MPI_GROUP_NULL;
  check(PMPI_Comm_group(world, &everyone));
  check(PMPI_Comm_create(world, everyone, &comm_));  // a duplicate would copy the attributes
  check(PMPI_Group_free(&everyone));
  may_hang_at_end_ = Abi::may_hang_over_ucx_tcp && has_loaded_ucx() && has_tcp_connection();
  check(start_open_request(endless_));
  check(PMPI_Comm_dup(self, &quiet_));
  let_errors_return(quiet_);
  int both = 0;
  refuses_aliases_ = !is_accepted(PMPI_Allreduce(&both, &both, 1, MPI_INT, MPI_SUM, quiet_));
  const int one = 1;
  const int zero = 0;
  refuses_uneven_aliases_ = !is_accepted(
      PMPI_Alltoallv(&both, &one, &zero, MPI_INT, &both, &one, &zero, MPI_INT, quiet_));
  bootstrap_ = make_bootstrap();
}

Host::~Host() {
  PMPI_Comm_free(&quiet_);
  if (!has_left_messages_) PMPI_Comm_free(&comm_);  // or MPICH 5 would crash on a long one
  end_open_request(endless_);                       // which makes the MPI progress
  std::this_thread::sleep_for(final_pause_);
}

p2p::Bootstrap Host::make_bootstrap() const {
  p2p::Bootstrap bootstrap;
  check(PMPI_Comm_rank(comm_, &bootstrap.rank));
  check(PMPI_Comm_size(comm_, &bootstrap.ranks));
  bootstrap.start_allgather = std::bind_front(start_allgather, comm_);
  bootstrap.start_allreduce = std::bind_front(start_allreduce, comm_);
  bootstrap.test_allgather = [](void* collective) {
    int is_done = 0;
    check(PMPI_Test(&static_cast<Collective*>(collective)->request, &is_done, MPI_STATUS_IGNORE));
    return is_done != 0;
  };
  bootstrap.free_allgather = [](void* collective) { delete static_cast<Collective*>(collective); };
  // Asking after a request that never completes is the cheapest call that makes the MPI progress.
  bootstrap.idle = [endless = endless_] {
    const InsideCopse inside;
    int is_done = 0;
    PMPI_Request_get_status(endless, &is_done, MPI_STATUS_IGNORE);
  };
  return bootstrap;
}

// A site tunes its MPI for its RDMA network. libfabric might reach only TCP there, and would bring
// a second cache of registered memory into the process.
std::unique_ptr<p2p::HostTransport> Host::make_transport(const Settings& settings) {
  if (settings.transport != TransportChoice::mpi && (facts_.asks_for_libfabric || !facts_.has_rdma))
    return nullptr;
  return std::make_unique<MpiTransport>(
      comm_,
      MpiTransport::Options{.highest_tag = highest_tag_,
                            .has_thread_multiple = !facts_.lacks_thread_multiple,
                            .has_rdma = facts_.has_rdma,
                            .has_left_messages = &has_left_messages_,
                            .answers_every_peer = Abi::may_hang_over_ucx_tcp && has_loaded_ucx()});
}

// Some move only while they are tested, as do those of MPICH's file I/O. Threads may not share a
// request in a Test, so this makes one of its own that is not complete.
int poll_requests(std::span<MPI_Request> requests) {
  const InsideCopse inside;
  PooledVector<MPI_Request> all(requests.begin(), requests.end());
  if (const int code = start_open_request(all.emplace_back()); code != MPI_SUCCESS) return code;
  int is_done = 0;
  const int code =
      PMPI_Testall(static_cast<int>(all.size()), all.data(), &is_done, MPI_STATUSES_IGNORE);
  std::ranges::copy(std::span(all).first(requests.size()), requests.begin());
  end_open_request(all.back());
  return code;
}

bool Host::accepts_datatype(MPI_Datatype type) const {
  const int unread = 0;
  return type != MPI_DATATYPE_NULL &&
         is_accepted(PMPI_Send(&unread, 1, type, MPI_PROC_NULL, 0, quiet_));
}

bool Host::accepts_operator(MPI_Op op, MPI_Datatype type) {
  const std::scoped_lock lock(quiet_mutex_);
  int unused = 0;
  return is_accepted(PMPI_Allreduce(MPI_IN_PLACE, &unused, 0, type, op, quiet_));
}

}  // namespace copse::pmpi
