// How many moves does a knight need from a corner to each square of a board? Ranks own bands of
// rows, and tell each other of shorter paths by active messages. No rank can know that it has heard
// the last, so the search ends on quiescence.
//
//   copse launch -n 4 graph_search
#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <vector>

#include "copse/copse.hpp"

namespace {

constexpr int side = 64;
constexpr int unreached = std::numeric_limits<int>::max();
constexpr int visit_handler = 0;

struct Visit {
  int row;
  int column;
  int moves;
};

constexpr std::array<std::array<int, 2>, 8> jumps{
    {{1, 2}, {2, 1}, {-1, 2}, {-2, 1}, {1, -2}, {2, -1}, {-1, -2}, {-2, -1}}};

void send(const copse::Runtime& runtime, const Visit& visit) {
  if (std::min(visit.row, visit.column) < 0 || std::max(visit.row, visit.column) >= side) return;
  const int owner = visit.row * runtime.size() / side;
  runtime.send_active(owner, visit_handler, copse::one(visit)).detach();
}

// The moves to each square, on rank 0.
std::vector<int> search(const copse::Runtime& runtime) {
  std::vector<int> moves(std::size_t{side} * side, unreached);
  runtime.set_handler(visit_handler, [&](const copse::ActiveMessage& message) {
    const auto visit = message.header_as<Visit>();
    int& best = moves[visit.row * side + visit.column];
    if (visit.moves >= best) return;
    best = visit.moves;
    for (const auto& [down, right] : jumps)
      send(runtime, {visit.row + down, visit.column + right, visit.moves + 1});
  });
  if (runtime.rank() == 0) send(runtime, {0, 0, 0});
  runtime.quiesce();
  runtime.world().run(copse::reduce(moves, moves, copse::Operator::min, 0));
  return moves;
}

}  // namespace

int main(int argc, char** argv) try {
  const copse::Runtime runtime(argc, argv);
  const std::vector<int> moves = search(runtime);
  if (runtime.rank() == 0) {
    std::printf("%td squares reached, the farthest in %d moves\n",
                std::ssize(moves) - std::ranges::count(moves, unreached), std::ranges::max(moves));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "graph_search: %s\n", error.what());
  return 1;
}
