// Random choices. Ranks that must agree roll dice with the same seed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

#include "copse/arithmetic.hpp"

namespace copse::test {

// Roll at most once in an argument list: compilers differ in its order, and a seed should not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t bits() { return mix(seed_, rolls_++); }
  int below(std::size_t bound) { return static_cast<int>(bits() % bound); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int chances) { return below(chances) == 0; }

  auto& pick(auto& choices) { return std::data(choices)[below(std::size(choices))]; }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return pick(choices);
  }

  // Of a positive number.
  int divisor(int number) {
    int found = between(1, number < 12 ? number : 12);
    while (number % found != 0) --found;
    return one_in(2) ? found : number / found;
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

  // 0 to count-1, half of the time shuffled.
  std::vector<int> order(std::size_t count) {
    std::vector<int> indices(count);
    for (int next = 0; int& index : indices) index = next++;
    if (one_in(2)) shuffle(indices);
    return indices;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t rolls_ = 0;
};

}  // namespace copse::test
