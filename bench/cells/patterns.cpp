// Collectives among other calls, as programs make them.
#include <string>
#include <vector>

#include "timer.hpp"

// NOLINTBEGIN(*MPI-Checker): it does not see the waits that CALL makes
namespace cells {
namespace {

constexpr int bytes_of(int doubles) { return doubles * static_cast<int>(sizeof(double)); }

void start_sum(Timer& timer, Side side, int count, MPI_Request* request) {
  CALL(Iallreduce, timer.in(), timer.out(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, request);
}

void time_short_lived_objects(Timer& timer, int count) {
  for (const int calls : {0, 1, 4, 10, 30}) {
    const std::string number = std::to_string(calls);
    timer.time("dup, " + number + " allreduces and free", bytes_of(count), [&](Side side) {
      MPI_Comm comm = MPI_COMM_NULL;
      CALL(Comm_dup, MPI_COMM_WORLD, &comm);
      for (int i = 0; i < calls; ++i)
        CALL(Allreduce, timer.in(), timer.out(), count, MPI_DOUBLE, MPI_SUM, comm);
      CALL(Comm_free, &comm);
    });
    timer.time("split, " + number + " bcasts and free", bytes_of(count), [&](Side side) {
      MPI_Comm comm = MPI_COMM_NULL;
      CALL(Comm_split, MPI_COMM_WORLD, 0, timer.rank(), &comm);
      for (int i = 0; i < calls; ++i) CALL(Bcast, timer.out(), count, MPI_DOUBLE, 0, comm);
      CALL(Comm_free, &comm);
    });
  }
  timer.time("allreduce_init, one start and free", bytes_of(count), [&](Side side) {
    MPI_Request request = MPI_REQUEST_NULL;
    CALL(Allreduce_init, timer.in(), timer.out(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
         MPI_INFO_NULL, &request);
    CALL(Start, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    CALL(Request_free, &request);
  });
}

void time_requests_in_flight(Timer& timer, int calls, int count) {
  std::vector<MPI_Request> requests(calls);
  const auto out = [&](int call) { return timer.out() + std::ptrdiff_t{call} * count; };
  timer.time(std::to_string(calls) + " iallreduces and waitall", bytes_of(count), [&](Side side) {
    for (int i = 0; i < calls; ++i)
      CALL(Iallreduce, timer.in(), out(i), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
           &requests[i]);
    CALL(Waitall, calls, requests.data(), MPI_STATUSES_IGNORE);
  });
  timer.time(std::to_string(calls) + " ibcasts and waitall", bytes_of(count), [&](Side side) {
    for (int i = 0; i < calls; ++i)
      CALL(Ibcast, out(i), count, MPI_DOUBLE, i % 2, MPI_COMM_WORLD, &requests[i]);
    CALL(Waitall, calls, requests.data(), MPI_STATUSES_IGNORE);
  });
}

// Rank 0 receives before it waits, and rank 1 sends only after its wait.
void wait_around_message(const Timer& timer, Side side, MPI_Request* request) {
  int word = 0;
  if (timer.rank() == 0) CALL(Recv, &word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CALL(Wait, request, MPI_STATUS_IGNORE);
  if (timer.rank() == 1) CALL(Send, &word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

// Hoefler's NBX: ranks receive whatever comes, until a barrier says that all sends have arrived.
void exchange_sparsely(Timer& timer, Side side, int count, int tag) {
  MPI_Request send = MPI_REQUEST_NULL;
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Issend(timer.in(), count, MPI_DOUBLE, timer.next(), tag, MPI_COMM_WORLD, &send);
  for (int has_sent = 0, is_done = 0; is_done == 0;) {
    int has_message = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
    if (has_message != 0)
      CALL(Recv, timer.out(), count, MPI_DOUBLE, timer.previous(), tag, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
    if (has_sent != 0) {
      CALL(Test, &barrier, &is_done, MPI_STATUS_IGNORE);
    } else if (CALL(Test, &send, &has_sent, MPI_STATUS_IGNORE); has_sent != 0) {
      CALL(Ibarrier, MPI_COMM_WORLD, &barrier);
    }
  }
}

void time_beside_messages(Timer& timer, int count) {
  MPI_Request request = MPI_REQUEST_NULL;
  timer.time("iallreduce, sendrecv and wait", bytes_of(count), [&](Side side) {
    start_sum(timer, side, count, &request);
    int word = 0;
    CALL(Sendrecv, &count, 1, MPI_INT, timer.next(), 0, &word, 1, MPI_INT, timer.previous(), 0,
         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
  });
  timer.time("iallreduce around a message", bytes_of(count), [&](Side side) {
    start_sum(timer, side, count, &request);
    wait_around_message(timer, side, &request);
  });
  int exchanges = 0;
  timer.time("sparse exchange", bytes_of(count),
             [&](Side side) { exchange_sparsely(timer, side, count, ++exchanges % 2); });
  timer.time("barrier during a send", bytes_of(count), [&](Side side) {
    if (timer.rank() == 0) MPI_Isend(timer.in(), count, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
    if (timer.rank() == 1)
      CALL(Recv, timer.out(), count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CALL(Barrier, MPI_COMM_WORLD);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
  });
}

void time_polling(Timer& timer) {
  MPI_Request request = MPI_REQUEST_NULL;
  timer.time("iallreduce and tests", bytes_of(1), [&](Side side) {
    start_sum(timer, side, 1, &request);
    for (int is_done = 0; is_done == 0;) CALL(Test, &request, &is_done, MPI_STATUS_IGNORE);
  });
  timer.time("ibarrier around a message", 0, [&](Side side) {
    CALL(Ibarrier, MPI_COMM_WORLD, &request);
    wait_around_message(timer, side, &request);
  });
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(mib / 2, 1, 2, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  timer.time("barrier during a strided receive", 4 * mib, [&](Side side) {
    if (timer.rank() == 0) MPI_Irecv(timer.out(), 1, strided, 1, 0, MPI_COMM_WORLD, &request);
    if (timer.rank() == 1) CALL(Send, timer.in(), 1, strided, 0, 0, MPI_COMM_WORLD);
    CALL(Barrier, MPI_COMM_WORLD);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
  });
  MPI_Type_free(&strided);
}

void time_beside_one_sided_calls(Timer& timer, int calls) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(timer.out(), mib, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  timer.time("barrier during " + std::to_string(calls) + " fetches", bytes_of(1), [&](Side side) {
    if (timer.rank() == 1) {
      const long addend = 0;
      long fetched = 0;
      MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
      for (int i = 0; i < calls; ++i) {
        MPI_Fetch_and_op(&addend, &fetched, MPI_LONG, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
      }
      MPI_Win_unlock(0, window);
    }
    CALL(Barrier, MPI_COMM_WORLD);
  });
  MPI_Win_free(&window);
}

// The earlier ones have all moved data.
void time_40th_communicator(Timer& timer) {
  std::vector<MPI_Comm> comms(40);
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Allreduce(timer.in(), timer.out(), kib, MPI_DOUBLE, MPI_SUM, comm);
  }
  for (const int count : {1, 512, 8 * kib, 128 * kib}) {
    timer.time("allreduce on the 40th communicator", bytes_of(count), [&](Side side) {
      CALL(Allreduce, timer.in(), timer.out(), count, MPI_DOUBLE, MPI_SUM, comms.back());
    });
    timer.time("bcast on the 40th communicator", bytes_of(count),
               [&](Side side) { CALL(Bcast, timer.out(), count, MPI_DOUBLE, 0, comms.back()); });
    timer.time("alltoall on the 40th communicator", bytes_of(count), [&](Side side) {
      CALL(Alltoall, timer.in(), count, MPI_DOUBLE, timer.out(), count, MPI_DOUBLE, comms.back());
    });
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

void time_messages_beside_idle_request(Timer& timer, int pairs) {
  MPI_Request idle = MPI_REQUEST_NULL;
  MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &idle);
  std::vector<MPI_Request> requests(std::size_t{2} * pairs);
  timer.time("waitall of " + std::to_string(2 * pairs) + " messages", bytes_of(1), [&](Side side) {
    for (int i = 0; i < pairs; ++i) {
      MPI_Irecv(timer.out() + i, 1, MPI_DOUBLE, timer.previous(), 0, MPI_COMM_WORLD, &requests[i]);
      MPI_Isend(timer.in(), 1, MPI_DOUBLE, timer.next(), 0, MPI_COMM_WORLD, &requests[pairs + i]);
    }
    CALL(Waitall, 2 * pairs, requests.data(), MPI_STATUSES_IGNORE);
  });
  MPI_Request_free(&idle);
}

}  // namespace

void time_patterns(Timer& timer) {
  for (const int count : {1, 8 * kib}) time_short_lived_objects(timer, count);
  for (const int calls : {4, 32, 256, 2048}) {
    for (const int count : {1, 2 * kib}) time_requests_in_flight(timer, calls, count);
  }
  for (const int count : {1, 8 * kib, 128 * kib}) time_beside_messages(timer, count);
  time_polling(timer);
  for (const int calls : {10, 2000}) time_beside_one_sided_calls(timer, calls);
  time_40th_communicator(timer);
  for (const int pairs : {1, 26}) time_messages_beside_idle_request(timer, pairs);
}

}  // namespace cells
// NOLINTEND(*MPI-Checker)
