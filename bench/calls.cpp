// Times what the shim adds to an MPI program. bench/shim runs it without and with copse.
//
//   calls NAME    prints one figure on rank 0
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

int rank_in_world() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

double slowest(double seconds) {
  PMPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

double median_of(int samples, auto sample) {
  std::vector<double> values(samples);
  std::ranges::generate(values, sample);
  std::ranges::sort(values);
  return values[samples / 2];
}

// Of one call, on the slowest rank.
double batch_seconds(int calls, auto call) {
  PMPI_Barrier(MPI_COMM_WORLD);
  const double began = MPI_Wtime();
  for (int i = 0; i < calls; ++i) call();
  return slowest(MPI_Wtime() - began) / calls;
}

double microseconds(int calls, auto call) {
  return 1e6 * median_of(31, [&] { return batch_seconds(calls, call); });
}

// The difference is far below the noise between runs, so the two take turns within one.
double extra_nanoseconds(auto through_copse, auto direct, auto... arguments) {
  const auto seconds = [&](auto function) {
    return batch_seconds(2000, [&] { function(arguments...); });  // NOLINT(*MPI-Checker)
  };
  return 1e9 * median_of(101, [&] { return seconds(through_copse) - seconds(direct); });
}

void sum_and_wait(std::vector<double>& data, auto meanwhile) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, data.data(), static_cast<int>(data.size()), MPI_DOUBLE, MPI_SUM,
                 MPI_COMM_WORLD, &request);
  meanwhile();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

double iallreduce() {
  std::vector<double> data(1);
  return microseconds(2000, [&] { sum_and_wait(data, [] {}); });
}

double persistent() {
  double value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Allreduce_init(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                     &request);
  const double result = microseconds(2000, [&] {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker): it does not know MPI_Start
  });
  MPI_Request_free(&request);
  return result;
}

// Each of two ranks raises a flag in a line of its own, and waits for the other's.
class BareFlag {
 public:
  BareFlag() {
    MPI_Aint bytes = rank_ == 0 ? 2 * spacing * sizeof(long) : 0;
    int unit = 1;
    MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&flags_),
                            &window_);
    MPI_Win_shared_query(window_, 0, &bytes, &unit, static_cast<void*>(&flags_));
    flag(rank_).store(0);
  }
  BareFlag(const BareFlag&) = delete;
  BareFlag& operator=(const BareFlag&) = delete;
  ~BareFlag() { MPI_Win_free(&window_); }

  void exchange() {
    flag(rank_).store(++turn_, std::memory_order_release);
    while (flag(1 - rank_).load(std::memory_order_acquire) < turn_) {
    }
  }

 private:
  static constexpr long spacing = 32;

  std::atomic_ref<long> flag(int rank) const { return std::atomic_ref(flags_[rank * spacing]); }

  int rank_ = rank_in_world();
  long* flags_ = nullptr;
  long turn_ = 0;
  MPI_Win window_ = MPI_WIN_NULL;
};

// Of an 8-byte allreduce's seconds and a bare flag's, which take turns.
double against_flag(double (*compare)(double allreduce, double flag)) {
  BareFlag flag;
  const double own = 1;
  double sum = 0;
  return median_of(101, [&] {
    const double bare = batch_seconds(2000, [&] { flag.exchange(); });
    return compare(
        batch_seconds(2000,
                      [&] { MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }),
        bare);
  });
}

double over_flag() {
  return against_flag([](double allreduce, double flag) { return 1e9 * (allreduce - flag); });
}

double times_flag() {
  return against_flag([](double allreduce, double flag) { return allreduce / flag; });
}

// 1 MiB in runs of `doubles`, with as long a gap after each.
double strided_bcast(int doubles) {
  constexpr int total = 1 << 17;
  std::vector<double> data(2L * total);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(total / doubles, doubles, 2 * doubles, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  const double result =
      microseconds(10, [&] { MPI_Bcast(data.data(), 1, type, 0, MPI_COMM_WORLD); });
  MPI_Type_free(&type);
  return result;
}

double short_lived() {
  double value = 0;
  return microseconds(200, [&] {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, comm);
    MPI_Comm_free(&comm);
  });
}

// The next three take calls that the MPI finishes at once, so that only the detour shows.
double passed_by_rule() {
  double value = 0;
  return extra_nanoseconds(MPI_Bcast, PMPI_Bcast, &value, 0, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

double passed_intercommunicator() {
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank_in_world(), 0, &inter);
  double value = 0;
  const double result = extra_nanoseconds(MPI_Bcast, PMPI_Bcast, &value, 0, MPI_DOUBLE,
                                          rank_in_world() == 0 ? MPI_ROOT : 0, inter);
  MPI_Comm_free(&inter);
  return result;
}

double passed_wait() {
  MPI_Request request = MPI_REQUEST_NULL;
  return extra_nanoseconds(MPI_Wait, PMPI_Wait, &request, MPI_STATUS_IGNORE);
}

// The next three are the extra nanoseconds for one call, of a rank's messages to itself.
double passed_send() {
  std::array<double, 2> values{};
  const int rank = rank_in_world();
  const auto with = [&](auto send) {
    return [=, &values] {
      MPI_Request request = MPI_REQUEST_NULL;
      PMPI_Irecv(values.data(), 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &request);
      send(&values[1], 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD);
      PMPI_Wait(&request, MPI_STATUS_IGNORE);
    };
  };
  return extra_nanoseconds(with(MPI_Send), with(PMPI_Send));
}

double passed_requests() {
  std::array<double, 2> values{};
  const int rank = rank_in_world();
  const auto with = [&](auto receive, auto send, auto wait_all) {
    return [=, &values] {
      std::array<MPI_Request, 2> requests{};
      receive(values.data(), 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, requests.data());
      send(&values[1], 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[1]);
      wait_all(2, requests.data(), MPI_STATUSES_IGNORE);
    };
  };
  return extra_nanoseconds(with(MPI_Irecv, MPI_Isend, MPI_Waitall),
                           with(PMPI_Irecv, PMPI_Isend, PMPI_Waitall)) /
         3;
}

double passed_poll() {
  int flag = 0;
  return extra_nanoseconds(MPI_Iprobe, PMPI_Iprobe, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag,
                           MPI_STATUS_IGNORE);
}

// In nanoseconds. It is what any profiler has to spend on a call.
double two_clocks() { return 2e3 * microseconds(2000, std::chrono::steady_clock::now); }

// The share of a 16 MiB sum's time, in percent, that is gone if the program sleeps that long first.
double hidden() {
  std::vector<double> data(2 << 20);
  const auto seconds_with_sleep = [&](double sleep) {
    return batch_seconds(1, [&] {
      sum_and_wait(data,
                   [&] { std::this_thread::sleep_for(std::chrono::duration<double>(sleep)); });
    });
  };
  const double alone = median_of(3, [&] { return seconds_with_sleep(0); });
  return 100 * (2 - median_of(3, [&] { return seconds_with_sleep(alone); }) / alone);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::map<std::string, std::function<double()>> figures{
      {"over-flag", over_flag},
      {"times-flag", times_flag},
      {"iallreduce", iallreduce},
      {"persistent", persistent},
      {"strided-8", [] { return strided_bcast(1); }},
      {"strided-64", [] { return strided_bcast(8); }},
      {"strided-1024", [] { return strided_bcast(128); }},
      {"short-lived", short_lived},
      {"passed-by-rule", passed_by_rule},
      {"passed-intercommunicator", passed_intercommunicator},
      {"passed-wait", passed_wait},
      {"passed-send", passed_send},
      {"passed-requests", passed_requests},
      {"passed-poll", passed_poll},
      {"two-clocks", two_clocks},
      {"hidden", hidden}};
  const auto figure = figures.find(argc == 2 ? argv[1] : "");
  if (figure == figures.end()) {
    fmt::print(stderr, "Give one of these:\n");
    for (const auto& [name, unused] : figures) fmt::print(stderr, "  {}\n", name);
    return 2;
  }
  MPI_Init(&argc, &argv);
  const double result = figure->second();
  if (rank_in_world() == 0) fmt::print("figure {}\n", result);
  return MPI_Finalize();
}
