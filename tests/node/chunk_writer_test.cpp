#include "node/chunk_writer.hpp"

#include <doctest/doctest.h>

namespace copse::test {
namespace {

using node::StoreChoice;

// The mean cost of a piece, where the two kinds of store cost this much.
double mean_cost(StoreChoice& choice, int pieces, double cached, double streaming) {
  double total = 0;
  for (int piece = 0; piece < pieces; ++piece) {
    const double cost = choice.stores() == StoreChoice::cached ? cached : streaming;
    choice.is_timed() ? choice.record(cost) : choice.count();
    total += cost;
  }
  return total / pieces;
}

}  // namespace

TEST_CASE("a writer follows the faster stores as they change, and pays little for its trials") {
  StoreChoice choice;
  for (int change = 0; change < 3; ++change) {
    mean_cost(choice, 1100, 1, 10);
    CHECK(mean_cost(choice, 10'000, 1, 10) < 1.03);
    mean_cost(choice, 100, 100, 10);
    CHECK(mean_cost(choice, 10'000, 100, 10) < 10.3);
  }
}

}  // namespace copse::test
