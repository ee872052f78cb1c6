#pragma once

#include <map>
#include <string>

#include "profile/report.hpp"

namespace copse::reporting {

// The calls of one operation and size class, on all communicators.
struct Load {
  profile::Block block;
  std::string algorithm;  // the one that took longest
};

inline std::map<profile::Key, Load> by_op_and_size(const profile::Table& table) {
  profile::Table by_algorithm;
  for (const auto& [key, block] : table)
    add(by_algorithm[{.op = key.op, .algorithm = key.algorithm, .size_class = key.size_class}],
        block);
  std::map<profile::Key, Load> loads;
  for (const auto& [key, block] : heaviest_first(by_algorithm)) {
    Load& load = loads[{.op = key.op, .size_class = key.size_class}];
    add(load.block, block);
    if (load.algorithm.empty()) load.algorithm = key.algorithm;
  }
  return loads;
}

}  // namespace copse::reporting
