#pragma once

#include <memory_resource>
#include <vector>

#include "gpu/buffer.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::test {

using Bytes = std::vector<std::byte>;

// Memory that holds some packed bytes, with or without gaps between them.
class Memory : Immovable {
 public:
  Memory(const Bytes& packed, bool has_gaps, gpu::Device* device = nullptr, bool is_shared = false);

  datav::View view() const;
  // Also checks that the gaps and the end are untouched.
  bool holds(const Bytes& packed) const;
  // Unpacks into a part of view().
  void store(const datav::View& part, const Bytes& packed) const;

 private:
  Bytes spread(const Bytes& packed) const;

  bool has_gaps_;
  std::size_t bytes_;
  std::pmr::vector<std::byte> memory_;
  gpu::Device* device_;
  gpu::Buffer on_gpu_;  // in place of that memory
};

// One rank's part in one collective, on data whose right result it works out for itself.
class Trial : Immovable {
 public:
  struct Shape {
    Op op = Op::barrier;
    int root = 0;
    std::size_t bytes = 0;  // uneven blocks have up to 1.5 times this; reductions, whole elements
    bool commutative = true;
    // These two, and the device, may differ between ranks.
    bool in_place = false;
    bool has_gaps = false;
    int seed = 0;
    gpu::Device* device = nullptr;
    bool is_shared = false;  // the buffers are in the arena. It may differ between ranks
  };

  Trial(int ranks, int rank, const Shape& shape);
  Trial(const runtime::Dispatcher& communicator, const Shape& shape)
      : Trial(communicator.size(), communicator.rank(), shape) {}

  const coll::Collective& collective() const { return collective_; }
  bool is_right() const;
  // For another start of a collective that is not in place.
  void clear_result() const { output_.store(output_.view(), data_.before); }

 private:
  struct Data {
    Data(const Shape& shape, int ranks, int rank);
    void exchange_with_neighbors(const Shape& shape, int ranks, int rank);

    Bytes given;
    Bytes before;  // in the output
    Bytes result;
    std::vector<std::size_t> input_starts;
    std::vector<std::size_t> output_starts;
    Neighbors neighbors;
    bool in_place = false;
  };

  void share_one_buffer(int rank);

  Data data_;
  Memory input_;
  Memory output_;
  coll::Collective collective_;
};

// Runs a trial to its end and checks it. Returns the name of the algorithm.
std::string_view run_trial(runtime::Dispatcher& communicator, const Trial::Shape& shape);

}  // namespace copse::test
