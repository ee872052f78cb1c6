#pragma once

#include <array>
#include <vector>

#include "analysis/simulation.hpp"
#include "analysis/terms.hpp"

namespace copse::analysis {

// All ranks' buffers, in which each element records the inputs that it was made from. Throws a Flaw
// as soon as a step misuses a buffer.
class SymbolicBuffers final : public Listener {
 public:
  explicit SymbolicBuffers(const SimulatedJob& job);

  void on_message(const RankStep& send, const RankStep& receive) override;
  void on_work(const RankStep& rank_step) override;

  // Throws a Flaw unless every rank's output is what the collective specifies.
  void check_results(Order order) const;

 private:
  struct Cell {
    std::uint32_t position = 0;  // in the input of each rank that the term names
    Terms::Term term = Terms::nothing;

    bool operator==(const Cell&) const = default;
  };
  using Cells = std::vector<Cell>;

  enum class Use : std::uint8_t { none, read, spoilt };

  struct Publication {
    int round = -1;
    Cells cells;
    std::vector<Use> uses;
  };

  // The input never changes, and so is not stored.
  struct Memory {
    std::size_t input_cells = 0;
    Cells output;
    Cells scratch;
    std::array<Publication, 2> publications{};  // by the parity of their rounds
  };

  Memory initial_memory(int rank) const;
  void for_each_cell(int rank, const Region& region, auto visit) const;
  void read(int rank, const Region& region, Cells& cells) const;
  void write(int rank, const Region& region, const Cells& cells, bool is_message);
  const Cells& stored(int rank, Buffer buffer) const;
  Cells& stored(int rank, Buffer buffer);
  void fold(int rank, Cells& left, const Cells& right);
  void prepare_publication(int rank, const Region& region);
  Cells fetch(int rank, int peer, const Step& step, std::size_t gap_bytes);
  Cells fold_peers(int rank, const Step& step, trees::RankRange group);
  void check_moved(int rank) const;
  void check_edges(int rank) const;
  void check_block(int rank, const Region& place, int source, std::size_t first_byte) const;
  void check_reduced(int rank, Order order) const;

  const SimulatedJob& job_;
  std::size_t cell_bytes_;
  Terms terms_;
  int round_ = 0;
  std::vector<Memory> memories_;
  std::vector<Cells> landed_;  // messages that wait to be folded, by RankStep::number
  Cells left_;
  Cells right_;
};

}  // namespace copse::analysis
