#pragma once

#include <mpi.h>

#include <optional>

#include "base/immovable.hpp"
#include "base/scratch.hpp"
#include "coll/workspace.hpp"
#include "datav/laid_out_operator.hpp"
#include "pmpi/datatype.hpp"

namespace copse::pmpi {

// An operator that the MPI applies, as a reduction on packed elements, for one call: one made by
// MPI_Op_create, or a built-in one on a type for which copse has no kernel. It sees its operands in
// the datatype's own layout.
// NOLINTNEXTLINE(misc-multiple-inheritance): neither base has any state
class MpiOperator final : datav::LaidOutOperator, Immovable {
 public:
  // The function may be given any run of elements.
  MpiOperator(MPI_Op op, MPI_Datatype handle, const Datatype& type);

  // For long vectors: it lays its operands out in memory that has been used before.
  void borrow_room(coll::WorkspacePool& pool) { workspace_ = pool.take(); }

  // From now on it gets only whole vectors, which the standard does not promise, but libraries
  // count on. `unit_bytes` is the least that an algorithm may take as one piece of them.
  void keep_vectors_whole(std::size_t unit_bytes) {
    reduction_.needs_whole_vector = true;
    reduction_.element_bytes = unit_bytes;
    reduction_.laid_out = this;
  }

  const datav::Reduction& reduction() const { return reduction_; }

 private:
  datav::View landing_place(Operand operand, std::size_t bytes, Scratch& room,
                            const datav::View& free_result) const override;
  void fold_landed(Operand landed, const datav::View& left, const datav::View& right,
                   const datav::View& result) const override {
    fold_batch(left, right, result, landed);
  }

  void fold(const datav::View& left, const datav::View& right, const datav::View& out) const;
  void fold_batch(const datav::View& left, const datav::View& right, const datav::View& out,
                  std::optional<Operand> landed = {}) const;
  bool can_fold_in(const datav::View& out) const { return type_.is_dense() && out.is_contiguous(); }
  std::byte* make_room(std::size_t count, Scratch& room) const;
  std::byte* base_of(const datav::View& laid_out) const;
  std::byte* lay_out(const datav::View& operand, std::size_t count, Scratch& room) const;

  MPI_Op op_;
  MPI_Datatype handle_;
  const Datatype& type_;
  datav::Reduction reduction_;
  coll::WorkspacePool::Lease workspace_;  // if there is one, its room replaces these two
  mutable Scratch left_room_;
  mutable Scratch right_room_;
};

}  // namespace copse::pmpi
