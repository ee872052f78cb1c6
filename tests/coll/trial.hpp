#pragma once

#include <vector>

#include "coll/communicator.hpp"

namespace copse::test {

using Bytes = std::vector<std::byte>;

// Memory that holds some packed bytes, with or without gaps between them.
class Memory : Pinned {
 public:
  Memory(const Bytes& packed, bool has_gaps);

  datav::View view() const;
  // Also checks that the gaps and the end are untouched.
  bool holds(const Bytes& packed) const { return memory_ == spread(packed); }

 private:
  Bytes spread(const Bytes& packed) const;

  bool has_gaps_;
  std::size_t bytes_;
  Bytes memory_;
};

// One rank's part in one collective, on data whose right result it works out for itself.
class Trial : Pinned {
 public:
  struct Shape {
    Op op = Op::barrier;
    int root = 0;
    std::size_t bytes = 0;  // for a reduction, rounded down to whole elements
    bool commutative = true;
    // These two may differ between ranks.
    bool in_place = false;
    bool has_gaps = false;
    int seed = 0;
  };

  Trial(const coll::Communicator& communicator, const Shape& shape);

  const coll::Collective& collective() const { return collective_; }
  bool is_right() const;

 private:
  struct Data;
  Trial(const Shape& shape, const Data& data);

  Bytes given_;
  Bytes expected_;
  Memory input_;
  Memory output_;
  coll::Collective collective_;
};

// Runs a trial to its end and checks it. Returns the name of the algorithm.
std::string_view run_trial(coll::Communicator& communicator, const Trial::Shape& shape);

}  // namespace copse::test
