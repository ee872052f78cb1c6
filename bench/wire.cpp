// Times collectives between machines, through the plain MPI interface.
//
// It prints a line for each cell: the operation, its bytes, the median microseconds, the bytes that
// crossed the busiest link (eth0, one way, with headers) in one call, and the most that any rank's
// peak memory has grown since its buffers were made, in KiB.
//
// With --against, it prints three medians instead: of the MPI's own collective, of the same bytes
// over bare libfabric, and of the plain interface. They take turns every few samples, because the
// machine's speed changes from second to second.
//
// The method is colltime.c's. Inputs are rewritten, the ranks meet, and a sample is the slowest
// rank's time. Calls of up to 1 KiB go in runs of 16 with a rotating root. Results are checked.
#include <CLI/CLI.hpp>
#include <mpi.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <vector>

#include "bare_link.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "copse/arithmetic.hpp"

namespace copse::bench {
namespace {

double link_counter(const std::string& direction) {
  double bytes = 0;
  std::ifstream("/sys/class/net/eth0/statistics/" + direction + "_bytes") >> bytes;
  return bytes;
}

// Left alone, the kernel often puts two ranks that wake each other on one core.
void take_own_core(int rank) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > CPU_COUNT(&cores)) return;
  for (int core = 0, seen = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ != rank) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

double peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss);
}

// Also a barrier, and the same for every contender.
double largest(double value) {
  PMPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

class Cell {
 public:
  Cell(Op op, std::size_t bytes, BareLink* bare)
      : op_(op), count_(static_cast<int>(bytes / 8)), bare_(bare) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    const bool deals = op == Op::scatter || op == Op::alltoall || op == Op::reduce_scatter_block;
    const bool collects = op == Op::gather || op == Op::allgather || op == Op::alltoall;
    in_.resize(1 + bytes / 8 * (deals ? ranks_ : 1));
    out_.resize(1 + bytes / 8 * (collects ? ranks_ : 1));
  }

  void measure(int least_samples, double least_seconds) {
    const double buffers_kib = peak_kib();
    sample(Way::plain);
    const std::array before{link_counter("tx"), link_counter("rx")};
    std::vector<double> samples;
    repeat(least_samples, least_seconds, [&] { samples.push_back(sample(Way::plain)); });
    const double link_bytes =
        largest(std::max(link_counter("tx") - before[0], link_counter("rx") - before[1]));
    const double growth_kib = largest(peak_kib() - buffers_kib);
    report(fmt::format("{:.2f} {:.0f} {:.0f}", median(samples),
                       link_bytes / static_cast<double>(run() * samples.size()), growth_kib));
  }

  void compare(int least_turns, double least_seconds) {
    std::array<std::vector<double>, 3> samples;
    repeat(least_turns, least_seconds, [&] {
      for (const Way way : {Way::own, Way::bare, Way::plain}) {
        sample(way);
        for (int i = 0; i < 4; ++i)
          samples.at(static_cast<std::size_t>(way)).push_back(sample(way));
      }
    });
    report(fmt::format("{:.2f} {:.2f} {:.2f}", median(samples[0]), median(samples[1]),
                       median(samples[2])));
  }

 private:
  enum class Way : std::uint8_t { own, bare, plain };

  static void repeat(int least_times, double least_seconds, auto action) {
    const double start = MPI_Wtime();
    for (int i = 0; i < least_times || largest(MPI_Wtime() - start) < least_seconds; ++i) action();
  }

  static double median(std::vector<double> seconds) {
    std::ranges::sort(seconds);
    return 1e6 * seconds[seconds.size() / 2];
  }

  void report(const std::string& figures) const {
    check(traits(op_).rooted ? (run() - 1) % ranks_ : 0);
    if (rank_ == 0) fmt::print("{} {} {}\n", name(op_), 8L * count_, figures);
  }

  int run() const { return count_ <= 128 ? 16 : 1; }

  double value(int rank, std::size_t i) const {
    return 1000.0 * rank + static_cast<double>(i % 509) + round_;
  }

  double sample(Way way) {
    ++round_;
    for (std::size_t i = 0; i < in_.size(); ++i) in_[i] = value(rank_, i);
    largest(0);
    const double start = MPI_Wtime();
    for (int i = 0; i < run(); ++i)
      way == Way::bare ? move_bytes(i % ranks_) : call(way == Way::own, i % ranks_);
    return largest((MPI_Wtime() - start) / run());
  }

  void call(bool own, int root) {
    double* const in = in_.data();
    double* const out = out_.data();
    const int n = count_;
    const auto all = MPI_COMM_WORLD;
    switch (op_) {
      case Op::barrier: (own ? PMPI_Barrier : MPI_Barrier)(all); break;
      case Op::bcast:
        (own ? PMPI_Bcast : MPI_Bcast)(rank_ == root ? in : out, n, MPI_DOUBLE, root, all);
        break;
      case Op::scatter:
        (own ? PMPI_Scatter : MPI_Scatter)(in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, root, all);
        break;
      case Op::gather:
        (own ? PMPI_Gather : MPI_Gather)(in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, root, all);
        break;
      case Op::allgather:
        (own ? PMPI_Allgather : MPI_Allgather)(in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, all);
        break;
      case Op::alltoall:
        (own ? PMPI_Alltoall : MPI_Alltoall)(in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, all);
        break;
      case Op::reduce:
        (own ? PMPI_Reduce : MPI_Reduce)(in, out, n, MPI_DOUBLE, MPI_SUM, root, all);
        break;
      case Op::allreduce:
        (own ? PMPI_Allreduce : MPI_Allreduce)(in, out, n, MPI_DOUBLE, MPI_SUM, all);
        break;
      case Op::reduce_scatter_block:
        (own ? PMPI_Reduce_scatter_block : MPI_Reduce_scatter_block)(in, out, n, MPI_DOUBLE,
                                                                     MPI_SUM, all);
        break;
      case Op::scan: (own ? PMPI_Scan : MPI_Scan)(in, out, n, MPI_DOUBLE, MPI_SUM, all); break;
      case Op::exscan:
        (own ? PMPI_Exscan : MPI_Exscan)(in, out, n, MPI_DOUBLE, MPI_SUM, all);
        break;
      default: fail(Fault::setting, "{} is not timed here", name(op_));
    }
  }

  // Only what crosses the link: no local copy, and no sum.
  void move_bytes(int root) {
    const bool is_one_way = traits(op_).rooted || is_scan(op_);
    const bool leaves_root = op_ == Op::bcast || op_ == Op::scatter;
    const bool sends = is_scan(op_) ? rank_ == 0 : (rank_ == root) == leaves_root;
    bare_->swap(!is_one_way || sends ? std::span(in_).first(count_) : std::span<double>(),
                !is_one_way || !sends ? std::span(out_).first(count_) : std::span<double>());
  }

  double expected(std::size_t i, int root) const {
    const bool is_dealt = in_.size() > count_ + 1U;
    const std::size_t position = (is_dealt ? std::size_t{1} * rank_ * count_ : 0) + i % count_;
    if (op_ == Op::bcast || op_ == Op::scatter) return value(root, position);
    if (!traits(op_).reduces) return value(static_cast<int>(i / count_), position);
    double sum = 0;
    for (int rank = 0; rank < (is_scan(op_) ? scanned_ranks(op_, rank_) : ranks_); ++rank)
      sum += value(rank, position);
    return sum;
  }

  void check(int root) const {
    const bool is_root_only = op_ == Op::gather || op_ == Op::reduce;
    if ((op_ == Op::bcast && rank_ == root) || (is_root_only && rank_ != root) ||
        (op_ == Op::exscan && rank_ == 0))
      return;
    for (std::size_t i = 0; i + 1 < out_.size(); ++i) {
      if (out_[i] != expected(i, root))
        fail(Fault::mismatch, "wrong result from {} on rank {}", name(op_), rank_);
    }
  }

  Op op_;
  int count_;
  BareLink* bare_;
  int rank_ = 0;
  int ranks_ = 0;
  int round_ = 0;
  std::vector<double> in_;  // one longer than needed, so that even an empty one has an address
  std::vector<double> out_;
};

int run(int argc, char** argv) {
  std::vector<std::string> cells;
  int samples = 7;
  double seconds = 0;
  std::string provider;
  CLI::App app("Times collectives between machines");
  app.add_option("cells", cells, "Each OPERATION:BYTES, of the vector or of one block")->required();
  app.add_option("--samples", samples, "At least this many");
  app.add_option("--seconds", seconds, "At least this long for each cell");
  app.add_option("--against", provider,
                 "On 2 ranks, compare with the MPI and this libfabric provider");
  CLI11_PARSE(app, argc, argv);

  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  take_own_core(rank);
  std::optional<BareLink> bare;
  if (!provider.empty()) bare.emplace(provider, rank);
  for (const std::string& text : cells) {
    const auto parts = split(text, ':');
    Cell cell(parse_op(parts.front()), parse_bytes(parts.back()), bare ? &*bare : nullptr);
    bare ? cell.compare(samples, seconds) : cell.measure(samples, seconds);
  }
  std::fflush(stdout);
  PMPI_Barrier(MPI_COMM_WORLD);
  usleep(200'000);  // or MPICH over TCP may hang in MPI_Finalize
  return 0;
}

}  // namespace
}  // namespace copse::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    const int status = copse::bench::run(argc, argv);
    MPI_Finalize();
    return status;
  } catch (...) {
    copse::notice(copse::Error::current().what());
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
