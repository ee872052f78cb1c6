// What each thread of the copy and reduce kernel does. It is plain C++, so that a CPU can test it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>

#include "datav/move.hpp"
#include "datav/operators.hpp"

namespace copse::gpu {

constexpr std::uint32_t block_threads = 256;
// The number of loads that a thread has under way before its first store.
constexpr std::uint32_t thread_units = 4;
constexpr std::uint32_t block_units = block_threads * thread_units;
constexpr std::size_t widest_unit_bytes = 16;

// Divides numbers below 2^31 with a multiplication (Granlund and Montgomery, 1994), since a GPU has
// no instruction for it.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::uint32_t value)
      : value_(value),
        shift_(std::bit_width(value - 1)),
        factor_(static_cast<std::uint32_t>((((std::uint64_t{1} << shift_) - value) << 32) / value +
                                           1)) {}

  // Leaves the quotient in `number`.
  constexpr std::uint32_t take_remainder(std::uint32_t& number) const {
    const auto high = static_cast<std::uint32_t>(std::uint64_t{number} * factor_ >> 32);
    const std::uint32_t quotient = (high + number) >> shift_;
    const std::uint32_t remainder = number - quotient * value_;
    number = quotient;
    return remainder;
  }

 private:
  std::uint32_t value_ = 1;
  std::uint32_t shift_ = 0;
  std::uint32_t factor_ = 1;
};

// A move, cut into units of one width. The units are numbered in packed order, so that neighbouring
// threads touch neighbouring bytes.
struct Task {
  datav::Move::Side from;
  datav::Move::Side to;
  int depth = 0;
  // The units in a row, and then the counts of all levels but the last.
  std::array<Divisor, datav::Move::max_depth> divisors{};
  std::uint32_t unit_bytes = 0;
  std::uint32_t units = 0;
  std::uint32_t first_block = 0;
};

// Tasks whose targets do not overlap.
struct Launch {
  const Task* tasks = nullptr;  // on the device
  std::uint32_t task_count = 0;
  std::uint32_t blocks = 0;
  std::optional<datav::Builtin> folds{};  // if set, the tasks reduce instead of copying
};

constexpr const Task& task_of(const Task* tasks, std::uint32_t count, std::uint32_t block) {
  while (count > 1) {
    const std::uint32_t half = count / 2;
    if (tasks[half].first_block <= block) tasks += half;
    count -= half;
  }
  return *tasks;
}

template <class T>
constexpr void move_units(const Task& task, std::uint32_t block, std::uint32_t thread, auto store) {
  const std::uint32_t first = (block - task.first_block) * block_units + thread;
  std::array<std::uint32_t, thread_units> rests{};
  std::array<std::ptrdiff_t, thread_units> sources{};
  std::array<std::ptrdiff_t, thread_units> targets{};
  for (std::uint32_t i = 0; i < thread_units; ++i) rests[i] = first + i * block_threads;
  for (int level = 0; level <= task.depth; ++level) {
    const std::ptrdiff_t from_stride = level == 0 ? task.unit_bytes : task.from.strides[level - 1];
    const std::ptrdiff_t to_stride = level == 0 ? task.unit_bytes : task.to.strides[level - 1];
    for (std::uint32_t i = 0; i < thread_units; ++i) {
      const std::uint32_t digit =
          level < task.depth ? task.divisors[level].take_remainder(rests[i]) : rests[i];
      sources[i] += digit * from_stride;
      targets[i] += digit * to_stride;
    }
  }
  const auto exists = [&](std::uint32_t i) { return first + i * block_threads < task.units; };
  std::array<T, thread_units> values{};
  for (std::uint32_t i = 0; i < thread_units; ++i) {
    if (exists(i)) values[i] = *__builtin_bit_cast(const T*, task.from.start + sources[i]);
  }
  for (std::uint32_t i = 0; i < thread_units; ++i) {
    if (exists(i)) store(*__builtin_bit_cast(T*, task.to.start + targets[i]), values[i]);
  }
}

struct Copying {
  static constexpr void run(const Task& task, std::uint32_t block, std::uint32_t thread) {
    const auto assign = [](auto& target, const auto& value) { target = value; };
    switch (task.unit_bytes) {
      case 16: return move_units<Quad>(task, block, thread, assign);
      case 8: return move_units<std::uint64_t>(task, block, thread, assign);
      case 4: return move_units<std::uint32_t>(task, block, thread, assign);
      case 2: return move_units<std::uint16_t>(task, block, thread, assign);
      default: return move_units<std::uint8_t>(task, block, thread, assign);
    }
  }

  struct alignas(widest_unit_bytes) Quad {
    std::uint64_t low;
    std::uint64_t high;
  };
};

template <class Operation, class T>
struct Folding {
  static constexpr void run(const Task& task, std::uint32_t block, std::uint32_t thread) {
    move_units<T>(task, block, thread,
                  [](T& target, const T& value) { target = Operation()(target, value); });
  }
};

// Calls `use` with a Copying or a Folding, whose type selects the kernel. Returns false if a GPU
// cannot do the reduction.
bool with_work(const std::optional<datav::Builtin>& folds, auto use) {
  if (!folds) return use(Copying()), true;
  bool is_possible = false;
  datav::operators::with_type(folds->scalar, [&]<class T>(std::type_identity<T>) {
    datav::operators::with_operation(folds->op, [&]<class Operation>(Operation) {
      using datav::operators::Complex;
      if constexpr (std::is_invocable_v<Operation, T, T> &&
                    ((std::is_arithmetic_v<T> && sizeof(T) <= 8) ||
                     std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>)) {
        use(Folding<Operation, T>());
        is_possible = true;
      }
    });
  });
  return is_possible;
}

}  // namespace copse::gpu
