#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>
#include <type_traits>

#include "copse/schedule.hpp"

namespace copse {

// How a reduction arranges its operands, from the weakest promise to the strongest.
enum class Order : std::uint8_t {
  fixed,            // the same in every run, but only right for commutative operators
  ranks_at_root_0,  // lower ranks on the left, if the root is 0
  ranks,            // lower ranks on the left
  // That, and bracketed alike by all such algorithms, for every length and placement. A scan's
  // right operand has the largest power of two of ranks that leaves a left one. Any other
  // reduction halves its ranks, with the odd one on the left.
  canonical,
};

// An entry of the catalogue. Its strings last as long as the process.
struct Algorithm {
  // The second and third stand for the cheapest schedule: of those within one node, and of all.
  enum class Kind : std::uint8_t { schedule, shared_memory, automatic, mpi };
  // Whether a schedule has steps in shared memory, and whether all ranks must then share one node.
  enum class Sharing : std::uint8_t { none, in_each_node, in_one_node };
  // What a schedule needs to know where only senders and receivers know the lengths of their
  // blocks.
  enum class Lengths : std::uint8_t {
    own,      // nothing more
    longest,  // Call::bytes is the longest block of any rank
    padded,   // every block is padded to that length, and the call is one with equal blocks
  };

  // Four segments in each of two trees: enough to cover the round trip of a rendezvous.
  static constexpr std::size_t default_window = 8;

  // `defaults` gives the parameters that a rule may set.
  template <class Definition>
  static Algorithm of(Op op, std::string_view name, std::string_view summary,
                      Parameters defaults = {}, Order order = Order::fixed) {
    static_assert(std::is_trivially_destructible_v<Definition>, "a schedule owns nothing");
    if (defaults.window == 0) defaults.window = default_window;
    return {.op = op,
            .name = name,
            .summary = summary,
            .defaults = defaults,
            .order = order,
            .schedule_bytes = sizeof(Definition),
            .build = [](void* place, const Call& call) -> const Schedule* {
              return new (place) Definition(call);
            },
            .cost = Definition::cost};
  }

  // For a schedule with steps in shared memory.
  Algorithm in_one_node() const { return with(&Algorithm::sharing, Sharing::in_one_node); }
  Algorithm in_each_node() const {
    return with(&Algorithm::sharing, Sharing::in_each_node).with(&Algorithm::is_hierarchical, true);
  }

  // A copy with one member changed.
  template <class T>
  Algorithm with(T Algorithm::* member, T value) const {
    Algorithm changed = *this;
    changed.*member = value;
    return changed;
  }

  Op op{};
  std::string_view name{};
  std::string_view summary{};
  Kind kind = Kind::schedule;
  Parameters defaults{};
  Order order = Order::fixed;
  bool has_fixed_radix = false;
  bool is_hierarchical = false;  // it looks at Call::nodes
  bool is_plugin = false;
  Sharing sharing = Sharing::none;
  bool deals_elements = false;  // a publication must hold an element for each rank of a node
  bool folds_for_root = false;  // in a reduce, other ranks may need the root's operand
  Lengths lengths = Lengths::own;
  std::size_t schedule_bytes = 0;
  const Schedule* (*build)(void* place, const Call& call) = nullptr;
  Cost (*cost)(const Call& call) = nullptr;
};

}  // namespace copse
