#pragma once

#include <mpi.h>

#include <optional>

#include "coll/collective.hpp"
#include "pmpi/job.hpp"
#include "pmpi/user_operator.hpp"

namespace copse::pmpi {

struct Buffer {
  const void* data = nullptr;
  MPI_Count count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

// A collective as the program gave it. A bcast has only `receive`.
struct Arguments {
  Buffer send{};
  Buffer receive{};
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
};

// One call's arguments in the engine's terms. It reads only those that MPI makes significant on
// this rank, and owns all that the result points to.
template <Op Kind>
class Translation : Pinned {
 public:
  Translation(Job& job, const coll::Communicator& communicator, const Arguments& given)
      : job_(job), rank_(communicator.rank()), ranks_(communicator.size()) {
    call_.root = given.root;
    const bool has_result = !traits(Kind).rooted || rank_ == given.root;
    if (given.root < 0 || given.root >= ranks_) {
      obstacle_ = invalid;
    } else if constexpr (Kind == Op::bcast) {
      call_.output = only_buffer(given.receive);
    } else if constexpr (Kind == Op::scatter) {
      read_blocks(given.receive, call_.output, has_result ? &given.send : nullptr, call_.input);
    } else if constexpr (Kind == Op::gather || Kind == Op::allgather) {
      read_blocks(given.send, call_.input, has_result ? &given.receive : nullptr, call_.output);
    } else if constexpr (traits(Kind).reduces) {
      read_reduction(given, has_result);
    }
  }

  // Why the MPI must run the call, or null.
  const char* obstacle() const { return obstacle_; }
  const coll::Collective& collective() const { return call_; }

 private:
  // The MPI will refuse the call with its own error, on this rank and without communicating.
  static constexpr const char* invalid = "invalid arguments";

  const Datatype* type_of(const Buffer& buffer, Datatypes::Reference& keeper) {
    // MPICH does not look at the type of no elements, and so would run such a call on one rank.
    const bool is_moot = buffer.count == 0 && !traits(Kind).reduces;
    const Datatype* const type = job_.datatypes().find(is_moot ? MPI_BYTE : buffer.type, keeper);
    if (type == nullptr || buffer.count < 0) obstacle_ = invalid;
    return obstacle_ == nullptr ? type : nullptr;
  }

  datav::View view(const Buffer& buffer, const Datatype* type, int blocks = 1) {
    if (type == nullptr || buffer.count == 0 || type->bytes() == 0) return {};
    std::size_t bytes = 0;
    if (buffer.data == MPI_IN_PLACE || (buffer.data == nullptr && type->first_data_byte == 0) ||
        __builtin_mul_overflow(buffer.count, type->bytes(), &bytes) ||
        __builtin_mul_overflow(bytes, blocks, &bytes)) {
      obstacle_ = invalid;
      return {};
    }
    return {buffer.data, type->element, static_cast<std::size_t>(buffer.count) * blocks};
  }

  datav::View only_buffer(const Buffer& buffer) {
    // MPICH does not notice this, and would wait for ranks that are not going there.
    if (buffer.data == MPI_IN_PLACE && buffer.count > 0) {
      fail(Fault::argument, "{} on rank {}: MPI_IN_PLACE is not allowed here", name(Kind), rank_);
    }
    const datav::View only = view(buffer, type_of(buffer, send_keeper_));
    call_.bytes = only.bytes();
    return only;
  }

  // `all` has a block for each rank, and is null on a rank that holds only its own.
  void read_blocks(const Buffer& own, datav::View& own_view, const Buffer* all,
                   datav::View& all_view) {
    if (all == nullptr) {
      own_view = only_buffer(own);
      return;
    }
    const Datatype* const type = type_of(*all, receive_keeper_);
    all_view = view(*all, type, ranks_);
    if (obstacle_ != nullptr) return;
    call_.bytes = all->count * type->bytes();
    const bool is_alias =
        call_.bytes > 0 && own.type == all->type && own.count == all->count &&
        own.data == datav::displace(all->data, rank_ * all->count * type->element.extent_bytes);
    if (is_alias && type->is_dense() && job_.host().refuses_aliases()) obstacle_ = invalid;
    call_.in_place = is_alias || own.data == MPI_IN_PLACE;
    own_view = call_.in_place ? all_view.excerpt(rank_ * call_.bytes, call_.bytes)
                              : view(own, type_of(own, send_keeper_));
    // The MPI would find this only after the other ranks had come, and they are not going there.
    if (obstacle_ == nullptr && own_view.bytes() != call_.bytes) {
      fail(Fault::mismatch,
           "{} on rank {}: its own block has {} bytes, but each block of the "
           "whole buffer has {}",
           name(Kind), rank_, own_view.bytes(), call_.bytes);
    }
  }

  void read_reduction(const Arguments& given, bool has_result) {
    const Datatype* const type = type_of(given.send, send_keeper_);
    if (has_result) {
      call_.output = view(given.receive, type);
      const bool is_alias = given.send.data == given.receive.data && given.send.count > 0;
      if (is_alias && job_.host().refuses_aliases()) obstacle_ = invalid;
      call_.in_place = is_alias || given.send.data == MPI_IN_PLACE;
    }
    // The standard allows MPI_IN_PLACE only where the result goes, but MPICH takes it anywhere.
    call_.input = view(given.send.data == MPI_IN_PLACE ? given.receive : given.send, type);
    call_.bytes = call_.input.bytes();
    if (obstacle_ == nullptr) read_operator(given.op, given.send.type, *type);
  }

  // All ranks give the same operator and datatype, so they all decline alike.
  void read_operator(MPI_Op op, MPI_Datatype handle, const Datatype& type) {
    if (const auto builtin = builtin_operator(op)) {
      if (type.reductions != nullptr) {
        call_.reduction = &(*type.reductions)[static_cast<std::size_t>(*builtin)];
      }
      if (call_.reduction == nullptr || call_.reduction->kernel == nullptr) {
        obstacle_ = "the standard does not define the operator on the datatype";
      }
    } else if (job_.host().accepts_operator(op, handle)) {
      call_.reduction = &user_operator_.emplace(op, handle, type).reduction();
    } else {
      obstacle_ = invalid;
    }
  }

  Job& job_;
  int rank_;
  int ranks_;
  const char* obstacle_ = nullptr;
  coll::Collective call_{.op = Kind};
  Datatypes::Reference send_keeper_;
  Datatypes::Reference receive_keeper_;
  std::optional<UserOperator> user_operator_;
};

}  // namespace copse::pmpi
