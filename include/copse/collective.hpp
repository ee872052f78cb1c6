// Collectives, as descriptions that a communicator runs, starts or prepares.
//
// Blocks lie one after another, and counts are in elements. A buffer that only the root uses is
// ignored on the other ranks. A call is in place if its buffers are the same, or if the rank's own
// block lies at its place among all blocks.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "copse/data.hpp"
#include "copse/op.hpp"

namespace copse {

// An associative operator: a built-in one, on the buffers' type, or the program's own.
class Reducer {
 public:
  struct Custom {
    std::function<void(const std::byte* left, const std::byte* right, std::byte* out,
                       std::size_t bytes)>
        fold;
    std::size_t element_bytes = 1;
    bool is_commutative = false;
  };

  // Ranks that differ in the `label` get Fault::mismatch, as they do if they differ in the
  // operator. NOLINTNEXTLINE(google-explicit-constructor)
  Reducer(Operator op = Operator::sum, std::uint8_t label = 0) : builtin_(op), label_(label) {}

  // `fold` takes two Ts, that of the lower ranks first, and returns one. Any thread may call it.
  template <Plain T>
  static Reducer of(auto fold, bool is_commutative = false) {
    const auto fold_all = [fold](const std::byte* left, const std::byte* right, std::byte* out,
                                 std::size_t bytes) {
      for (std::size_t at = 0; at < bytes; at += sizeof(T)) {
        const T folded = fold(load<T>(left + at), load<T>(right + at));
        std::memcpy(out + at, &folded, sizeof(T));
      }
    };
    Reducer reducer;
    reducer.custom_ = std::make_shared<const Custom>(Custom{fold_all, sizeof(T), is_commutative});
    return reducer;
  }

  Operator builtin() const { return builtin_; }
  std::uint8_t label() const { return label_; }
  // Null for a built-in one.
  const std::shared_ptr<const Custom>& custom() const { return custom_; }

 private:
  Operator builtin_;
  std::uint8_t label_;
  std::shared_ptr<const Custom> custom_;
};

using Counts = std::vector<std::size_t>;  // one for each rank

// Where a program makes a call, for profiles and reports. See Runtime::python_site.
struct CallSite {
  const void* id = nullptr;  // null stands for the C++ code that runs or starts the collective
};

struct Collective {
  Op op = Op::barrier;
  Input input{};
  Output output{};
  int root = 0;
  Reducer reducer{};
  Counts input_counts{};
  Counts output_counts{};
  // Once the program has waited so long, it asks which ranks are missing, and revokes the
  // communicator with Fault::timeout. Zero is no limit, as a persistent collective must have.
  std::chrono::milliseconds timeout{};
  CallSite site{};
};

inline Collective barrier() { return {}; }

inline Collective bcast(Output data, int root) { return {Op::bcast, {}, std::move(data), root}; }

inline Collective scatter(Input all, Output own, int root) {
  return {Op::scatter, std::move(all), std::move(own), root};
}
inline Collective scatterv(Input all, Counts counts, Output own, int root) {
  return {Op::scatterv, std::move(all), std::move(own), root, {}, std::move(counts)};
}

inline Collective gather(Input own, Output all, int root) {
  return {Op::gather, std::move(own), std::move(all), root};
}
inline Collective gatherv(Input own, Output all, Counts counts, int root) {
  return {Op::gatherv, std::move(own), std::move(all), root, {}, {}, std::move(counts)};
}

inline Collective allgather(Input own, Output all) {
  return {Op::allgather, std::move(own), std::move(all)};
}
inline Collective allgatherv(Input own, Output all, Counts counts) {
  return {Op::allgatherv, std::move(own), std::move(all), 0, {}, {}, std::move(counts)};
}

inline Collective alltoall(Input sent, Output received) {
  return {Op::alltoall, std::move(sent), std::move(received)};
}
inline Collective alltoallv(Input sent, Counts sent_counts, Output received,
                            Counts received_counts) {
  return {.op = Op::alltoallv,
          .input = std::move(sent),
          .output = std::move(received),
          .input_counts = std::move(sent_counts),
          .output_counts = std::move(received_counts)};
}

inline Collective reduce(Input own, Output result, Reducer reducer, int root) {
  return {Op::reduce, std::move(own), std::move(result), root, std::move(reducer)};
}
inline Collective allreduce(Input own, Output result, Reducer reducer) {
  return {Op::allreduce, std::move(own), std::move(result), 0, std::move(reducer)};
}

inline Collective reduce_scatter(Input all, Counts counts, Output own, Reducer reducer) {
  return {Op::reduce_scatter, std::move(all),   std::move(own), 0,
          std::move(reducer), std::move(counts)};
}
inline Collective reduce_scatter_block(Input all, Output own, Reducer reducer) {
  return {Op::reduce_scatter_block, std::move(all), std::move(own), 0, std::move(reducer)};
}

inline Collective scan(Input own, Output result, Reducer reducer) {
  return {Op::scan, std::move(own), std::move(result), 0, std::move(reducer)};
}
// Rank 0's result is left as it is.
inline Collective exscan(Input own, Output result, Reducer reducer) {
  return {Op::exscan, std::move(own), std::move(result), 0, std::move(reducer)};
}

}  // namespace copse
