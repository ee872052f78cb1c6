// A program whose time goes to calls other than collectives, for the profiler to find. The tests
// look up the lines that are marked "site:".
#include <alloca.h>
#include <mpi.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <thread>

#include "support/checks.hpp"
#include "support/start_mpi.hpp"

// NOLINTBEGIN(*MPI-Checker): it does not follow requests through arrays and starts
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

const auto world = MPI_COMM_WORLD;
int rank = 0;
int ranks = 0;
std::array<double, 10> data{};

int next() { return (rank + 1) % ranks; }
int previous() { return (rank + ranks - 1) % ranks; }

// Rank 2 works, and each other rank waits for the one before it.
void late_in_chain() {
  for (int step = 0; step < 10; ++step) {
    if (rank == 2) sleep_for(100ms);
    if (rank != 2)
      MPI_Recv(data.data(), 1, MPI_DOUBLE, previous(), 0, world, MPI_STATUS_IGNORE);  // site: chain
    if (next() != 2) MPI_Send(data.data(), 1, MPI_DOUBLE, next(), 0, world);
  }
}

void late_root() {
  for (int step = 0; step < 10; ++step) {
    if (rank == 1) sleep_for(100ms);
    MPI_Bcast(data.data(), 1, MPI_DOUBLE, 1, world);  // site: root
  }
}

// In `reversed`, a rank sends 8, 16, 3 times 24, and 32 bytes to the one before it in the job.
void send_in_each_way(MPI_Comm reversed) {
  const int place = ranks - 1 - rank;
  const int to = (place + 1) % ranks;
  const int from = (place + ranks - 1) % ranks;
  std::array<double, 10> in{};
  std::array<MPI_Request, 2> requests{};
  MPI_Sendrecv(data.data(), 1, MPI_DOUBLE, to, 0, in.data(), 10, MPI_DOUBLE, from, 0, reversed,
               MPI_STATUS_IGNORE);
  MPI_Irecv(in.data(), 10, MPI_DOUBLE, from, 0, reversed, requests.data());
  MPI_Isend(data.data(), 2, MPI_DOUBLE, to, 0, reversed, &requests[1]);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  MPI_Recv_init(in.data(), 10, MPI_DOUBLE, from, 0, reversed, requests.data());
  MPI_Send_init(data.data(), 3, MPI_DOUBLE, to, 0, reversed, &requests[1]);
  for (int i = 0; i < 3; ++i) {
    MPI_Startall(2, requests.data());
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  MPI_Sendrecv_replace(in.data(), 4, MPI_DOUBLE, to, 0, from, 0, reversed, MPI_STATUS_IGNORE);
  MPI_Send(data.data(), 5, MPI_DOUBLE, MPI_PROC_NULL, 0, reversed);
  for (int i = 0, flag = 0; i < 7; ++i) MPI_Iprobe(from, 1, reversed, &flag, MPI_STATUS_IGNORE);
}

// A rank puts 40 bytes into the next, and gets 16 from the one before.
void use_window() {
  MPI_Win window = MPI_WIN_NULL;
  double* memory = nullptr;
  MPI_Win_allocate(sizeof data, sizeof(double), MPI_INFO_NULL, world, static_cast<void*>(&memory),
                   &window);
  MPI_Win_fence(0, window);
  MPI_Put(data.data(), 5, MPI_DOUBLE, next(), 0, 5, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
  MPI_Win_lock_all(0, window);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Rget(data.data(), 2, MPI_DOUBLE, previous(), 0, 2, MPI_DOUBLE, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

void use_file() {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(world, "written", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, rank * MPI_Offset{sizeof data}, data.data(), 10, MPI_DOUBLE,
                        MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

void every_class() {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(world, 0, -rank, &reversed);  // site: split
  MPI_Comm_set_name(reversed, "reversed");
  send_in_each_way(reversed);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(reversed, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&reversed);
  use_window();
  use_file();
}

// Each must come back as an error, and from the communicator's own handler.
void bad_arguments() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(world, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Request request = MPI_REQUEST_NULL;
  for (const int code : {MPI_Send(data.data(), 1, MPI_DATATYPE_NULL, 0, 0, comm),
                         MPI_Send(data.data(), 1, MPI_DOUBLE, ranks, 0, comm),
                         MPI_Isend(data.data(), -1, MPI_DOUBLE, 0, 0, comm, &request),
                         MPI_Recv(data.data(), 1, MPI_DOUBLE, -77, 0, comm, MPI_STATUS_IGNORE)}) {
    if (code == MPI_SUCCESS) std::abort();
  }
}

void sum() {
  MPI_Allreduce(MPI_IN_PLACE, data.data(), 1, MPI_DOUBLE, MPI_SUM, world);  // site: wrapper
  data[0] = 0;
}
void norm() {
  sum();  // site: norm
  data[1] = 0;
}
// Its frame has another size each time.
void dot(int length) {
  auto* const room = static_cast<volatile char*>(alloca(length));
  room[0] = 1;
  sum();  // site: dot
  room[length - 1] = 1;
}
void wrapped() {
  for (int i = 1; i <= 100; ++i) {
    norm();
    if (i % 2 == 0) dot(100 * i);
  }
}

void polls() {
  for (int i = 0, flag = 0; i < 300'000; ++i)
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
}

// Each round has threads and requests of its own.
void churn() {
  const auto resident_kib_after = [](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      std::thread([] {
        for (int tag = 0; tag < 20; ++tag) {
          std::array<MPI_Request, 2> requests{};
          MPI_Irecv(data.data(), 1, MPI_DOUBLE, 0, tag, MPI_COMM_SELF, requests.data());
          MPI_Isend(&data[1], 1, MPI_DOUBLE, 0, tag, MPI_COMM_SELF, &requests[1]);
          for (int is_done = 0; is_done == 0;)
            MPI_Testall(2, requests.data(), &is_done, MPI_STATUSES_IGNORE);
        }
      }).join();
    }
    MPI_Pcontrol(2);  // the first save takes memory, whenever it comes
    return copse::test::status_kib("RssAnon");
  };
  const long before = resident_kib_after(500);
  std::ofstream("growth_kib") << resident_kib_after(5'000) - before;
}

void receives_in_ring() {
  MPI_Recv(data.data(), 1, MPI_DOUBLE, next(), 10 + rank, world, MPI_STATUS_IGNORE);  // site: ring
}

// Rank 0 waits for rank 1, which waits for rank 2, which has ended.
void waits_for_ended() {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Issend(data.data(), 1, MPI_DOUBLE, 1, 5, world, &request);
  if (rank == 1) MPI_Irecv(data.data(), 1, MPI_DOUBLE, 2, MPI_ANY_TAG, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // site: wait
}

// Rank 0 is a server, whose client takes its time.
void idles() {
  if (rank == 0) MPI_Recv(data.data(), 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE);
  if (rank == 0) return;
  sleep_for(2s);
  MPI_Send(data.data(), 1, MPI_DOUBLE, 0, 0, world);
}

// Each rank listens to the other, while a thread that has made no call yet works.
void listens() {
  const std::jthread worker([] {
    sleep_for(2s);
    MPI_Send(&data[1], 1, MPI_DOUBLE, previous(), 10 + previous(), world);
  });
  receives_in_ring();
}

// Ranks 0 and 1 seem to wait for each other, but rank 2 will release them.
void waits_for_either() {
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (rank == 2) sleep_for(2s);
  MPI_Ibarrier(world, requests.data());
  if (rank == 0) {
    int which = 0;
    MPI_Irecv(&data[1], 1, MPI_DOUBLE, 1, 0, world, &requests[1]);
    MPI_Waitany(2, requests.data(), &which, MPI_STATUS_IGNORE);
    MPI_Send(data.data(), 1, MPI_DOUBLE, 1, 0, world);
  } else if (rank == 1) {
    MPI_Recv(data.data(), 1, MPI_DOUBLE, 0, 0, world, MPI_STATUS_IGNORE);
    MPI_Send(data.data(), 1, MPI_DOUBLE, 0, 0, world);
  }
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace
// NOLINTEND(*MPI-Checker)

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::map<std::string, void (*)()> ailments{{"late-in-chain", late_in_chain},
                                                   {"late-root", late_root},
                                                   {"every-class", every_class},
                                                   {"bad-arguments", bad_arguments},
                                                   {"wrapped", wrapped},
                                                   {"polls", polls},
                                                   {"churn", churn},
                                                   {"receives-in-ring", receives_in_ring},
                                                   {"waits-for-ended", waits_for_ended},
                                                   {"idles", idles},
                                                   {"listens", listens},
                                                   {"waits-for-either", waits_for_either}};
  copse::test::start_mpi(MPI_THREAD_SINGLE);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  ailments.at(argv[1])();
  return MPI_Finalize();
}
