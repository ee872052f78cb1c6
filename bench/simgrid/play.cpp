// Times collective calls in SimGrid's SMPI. bench/simulate runs it.
//
//   play PLATFORM.xml RANKS_PER_HOST ALGORITHM [COLLECTIVE BYTES]... [--cfg=...]
//
// ALGORITHM is a rule of copse's, `bine`, or `smpi` for the collectives of SMPI's selector. For
// each call it prints the simulated seconds and what has run.
#include <fmt/core.h>

#include <cstdio>
#include <memory>

#include "base/text.hpp"
#include "bine.hpp"
#include "coll/selector.hpp"
#include "player.hpp"

namespace copse::bench {
namespace {

namespace s4u = simgrid::s4u;

// As in bench/simulate's platforms.
constexpr Loopback loopback{0.25e-6, 10e9};

struct Cell {
  Op op{};
  std::size_t bytes = 0;
  std::string algorithm;
  std::unique_ptr<Player> player;  // null for SMPI's own collective
  double seconds = 0;
};

struct Job {
  int ranks = 0;
  std::vector<Cell> cells;
  std::byte* buffer = nullptr;
  s4u::BarrierPtr barrier;
};

void call_smpi(const Job& job, Op op, std::size_t bytes) {
  void* const in = job.buffer;
  void* const out = job.buffer + job.ranks * bytes;
  const auto n = static_cast<int>(bytes / sizeof(double));
  auto* const type = MPI_DOUBLE;
  auto* const all = MPI_COMM_WORLD;
  switch (op) {
    case Op::barrier: MPI_Barrier(all); break;
    case Op::bcast: MPI_Bcast(out, n, type, 0, all); break;
    case Op::scatter: MPI_Scatter(in, n, type, out, n, type, 0, all); break;
    case Op::gather: MPI_Gather(in, n, type, out, n, type, 0, all); break;
    case Op::allgather: MPI_Allgather(in, n, type, out, n, type, all); break;
    case Op::alltoall: MPI_Alltoall(in, n, type, out, n, type, all); break;
    case Op::reduce: MPI_Reduce(in, out, n, type, MPI_SUM, 0, all); break;
    case Op::allreduce: MPI_Allreduce(in, out, n, type, MPI_SUM, all); break;
    default: fail(Fault::argument, "{} is not simulated", name(op));
  }
}

// A selector's first call may set up communicators, so a short one goes before the one that counts.
void run_rank(Job& job, int rank) {
  MPI_Init(nullptr, nullptr);
  const std::size_t longest_bytes = std::ranges::max_element(job.cells, {}, &Cell::bytes)->bytes;
  if (rank == 0)
    job.buffer = static_cast<std::byte*>(SMPI_SHARED_MALLOC(longest_bytes * 2 * job.ranks + 1));
  job.barrier->wait();
  for (Cell& cell : job.cells) {
    if (!cell.player && &cell == job.cells.data()) call_smpi(job, Op::reduce, sizeof(double));
    job.barrier->wait();
    const double began = s4u::Engine::get_clock();
    cell.player ? cell.player->play(rank, job.buffer) : call_smpi(job, cell.op, cell.bytes);
    cell.seconds = std::max(cell.seconds, s4u::Engine::get_clock() - began);
    job.barrier->wait();
    if (rank == 0) fmt::print("{} {}\n", cell.seconds, cell.algorithm);
    std::fflush(stdout);
  }
  MPI_Finalize();
}

Cell make_cell(Op op, std::size_t bytes, const std::string& rule, const std::vector<int>& labels) {
  if (rule == "smpi") return {op, bytes, rule};
  Environment environment = copse_environment();
  if (rule != "bine") environment["COPSE_" + upper_case(name(op))] = rule;
  const coll::Selector selector(Settings::load(environment));
  const Algorithm bine = op == Op::allreduce ? Algorithm::of<BineAllreduce>(op, "bine", "")
                                             : Algorithm::of<BineTree>(op, "bine", "");
  const Nodes nodes(labels);
  const std::size_t element_bytes = traits(op).reduces ? sizeof(double) : 1;
  const coll::Situation situation{.op = op,
                                  .ranks = static_cast<int>(labels.size()),
                                  .bytes = bytes,
                                  .element_bytes = element_bytes,
                                  .nodes = &nodes};
  const coll::Plan plan =
      rule == "bine" ? coll::Plan{&bine, bine.defaults} : selector.choose(situation).plan;
  return {op, bytes, std::string(plan.algorithm->name),
          std::make_unique<Player>(analysis::Scenario{plan, labels, 0, bytes, element_bytes},
                                   loopback)};
}

void run(s4u::Engine& engine, const std::vector<std::string>& words) {
  SMPI_init();
  engine.load_platform(words.at(0));
  std::vector<s4u::Host*> hosts = engine.get_all_hosts();
  std::ranges::sort(hosts, {}, [](const s4u::Host* host) { return std::stoi(host->get_name()); });
  const int per_host = std::stoi(words.at(1));
  Job job{per_host * static_cast<int>(hosts.size())};
  const std::vector<int> labels = analysis::nodes_of_size(job.ranks, per_host);
  for (std::size_t i = 3; i < words.size(); i += 2)
    job.cells.push_back(
        make_cell(parse_op(words[i]), std::stoull(words.at(i + 1)), words[2], labels));
  if (job.cells.empty()) fail(Fault::argument, "name a collective and its bytes");

  job.barrier = s4u::Barrier::create(job.ranks);
  SMPI_app_instance_register("job", nullptr, job.ranks);
  for (int rank = 0; rank < job.ranks; ++rank) {
    const s4u::ActorPtr actor = s4u::Actor::init(std::to_string(rank), hosts[labels[rank]]);
    actor->set_property("instance_id", "job");
    actor->set_property("rank", std::to_string(rank));
    actor->start([&job, rank] { run_rank(job, rank); });
  }
  engine.run();
  SMPI_finalize();
}

}  // namespace
}  // namespace copse::bench

int main(int count, char** words) try {
  smpi_init_options();
  simgrid::s4u::Engine engine(&count, words);
  copse::bench::run(engine, {words + 1, words + count});
} catch (const std::exception& error) {
  fmt::print(stderr, "play: {}\n", error.what());
  return 1;
}
