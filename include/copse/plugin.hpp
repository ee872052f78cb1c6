// All that a plug-in needs. It links against nothing. See docs/plugins.md.
#pragma once

#include <array>
#include <cstddef>

#include "copse/algorithm.hpp"

namespace copse {

// Goes up whenever a type in these headers changes its layout or its meaning.
constexpr int plugin_version = 2;

struct PluginTable {
  const Algorithm* algorithms;
  std::size_t count;
};

}  // namespace copse

// Write this once in a plug-in, with one or more of copse::Algorithm::of<YourSchedule>(...).
#define COPSE_PLUGIN(...)                                                          \
  extern "C" __attribute__((visibility("default"))) int copse_plugin_version() {   \
    return copse::plugin_version;                                                  \
  }                                                                                \
  extern "C" __attribute__((visibility("default"))) void copse_plugin_table(       \
      copse::PluginTable* table) {                                                 \
    static const auto algorithms = std::to_array<copse::Algorithm>({__VA_ARGS__}); \
    *table = {algorithms.data(), algorithms.size()};                               \
  }
