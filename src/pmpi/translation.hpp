#pragma once

#include <mpi.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <utility>

#include "coll/collective.hpp"
#include "pmpi/abi.hpp"
#include "pmpi/buffer_reader.hpp"
#include "pmpi/mpi_operator.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

// One call's arguments in the engine's terms. It reads only those that MPI makes significant on
// this rank, and owns all that the result points to.
template <Op Kind>
class Translation : Immovable {
 public:
  // The MPI will refuse the call with its own error, on this rank and without communicating.
  static constexpr const char* invalid = "invalid arguments";

  Translation(Shim& shim, Communicator& communicator, const Arguments& given, Form form)
      : shim_(shim), rank_(communicator.group().rank()), ranks_(communicator.group().size()) {
    call_.root = given.root;
    call_.may_be_on_gpu = shim.takes_gpu_buffers();
    const bool is_root = !traits(Kind).rooted || rank_ == given.root;
    if (given.root < 0 || given.root >= ranks_) {
      obstacle_ = invalid;
    } else if constexpr (Kind == Op::bcast) {
      read_only(given.receive, output());
    } else if constexpr (family(Kind) == Op::scatter) {
      is_root ? read_blocks(given.send, input(), given.receive, output())
              : read_only(given.receive, output());
    } else if constexpr (family(Kind) == Op::gather || family(Kind) == Op::allgather) {
      is_root ? read_blocks(given.receive, output(), given.send, input())
              : read_only(given.send, input());
    } else if constexpr (family(Kind) == Op::alltoall) {
      read_exchange(given);
    } else if constexpr (family(Kind) == Op::reduce_scatter) {
      read_reduce_scatter(given);
    } else if constexpr (is_among_neighbors(Kind)) {
      read_neighborhood(given, topology_of(communicator, given.comm));
    } else if constexpr (traits(Kind).reduces) {
      read_vectors(given, is_root && (Kind != Op::exscan || rank_ > 0));
    }
    if (traits(Kind).reduces && obstacle_ == nullptr)
      read_operator(given.op, given.send.type, form, communicator.hosted().is_from_session);
    if (!call_.in_place && call_.input.bytes() > 0 && call_.output.bytes() > 0)
      call_.has_overlap = may_overlap(given);
  }

  // Why the MPI must run the call, or null.
  const char* obstacle() const { return obstacle_; }
  // If so, the collective is whole, whoever runs it.
  bool is_valid() const { return obstacle_ == nullptr || obstacle_ != std::string_view(invalid); }
  const coll::Collective& collective() const { return call_; }
  // The datatype of a reduction.
  const Datatype* operand() const { return operand_; }

 private:
  // Where a buffer goes in the call.
  struct Side {
    BufferReader& reader;
    datav::View& view;
    const std::size_t*& starts;
  };
  Side input() { return {input_reader_, call_.input, call_.input_starts}; }
  Side output() { return {output_reader_, call_.output, call_.output_starts}; }

  bool accept(bool is_valid) {
    if (!is_valid) obstacle_ = invalid;
    return is_valid;
  }

  bool read(const Buffer& buffer, Side side) {
    return accept(side.reader.read(shim_.datatypes(), buffer, 1, side.view));
  }

  // A buffer with a block for each rank.
  bool read_all(const Buffer& buffer, Side side) {
    if constexpr (has_equal_blocks(Kind)) {
      if (!accept(side.reader.read(shim_.datatypes(), buffer, ranks_, side.view))) return false;
      call_.bytes = buffer.count * side.reader.type().bytes();
    } else {
      if (!accept(side.reader.read_uneven(shim_.datatypes(), buffer, ranks_, side.view)))
        return false;
      side.starts = side.reader.starts();
      call_.bytes = divide_up<std::size_t>(side.view.bytes(), ranks_);
    }
    return true;
  }

  void read_only(const Buffer& buffer, Side side) {
    // MPICH does not notice this, and would wait for ranks that are not going there.
    if (buffer.data == MPI_IN_PLACE && buffer.count > 0) {
      fail(Fault::argument, "{} on rank {}: MPI_IN_PLACE is not allowed here", name(Kind), rank_);
    }
    if (read(buffer, side)) call_.bytes = side.view.bytes();
  }

  // Some MPIs take one buffer given twice to mean in-place, and others refuse it.
  bool is_in_place(const Buffer& buffer, bool is_alias, bool mpi_can_tell = true) {
    if (is_alias && mpi_can_tell && shim_.host().refuses_aliases()) obstacle_ = invalid;
    return call_.in_place = is_alias || buffer.data == MPI_IN_PLACE;
  }

  // Layouts with gaps may well interleave, and halos are sent so. But at one address with one type,
  // the program may be sending what it is about to receive.
  bool may_overlap(const Arguments& given) const {
    const datav::View& in = call_.input;
    const datav::View& out = call_.output;
    if (call_.may_be_on_gpu) return false;
    if (in.is_contiguous() && out.is_contiguous())
      return datav::overlap(in.data(), in.bytes(), out.data(), out.bytes());
    return given.send.data == given.receive.data && given.send.data != MPI_BOTTOM &&
           (family(Kind) == Op::alltoall || given.send.type == given.receive.type) &&
           Kind != Op::neighbor_alltoallw;
  }

  // Of the block that this rank sends to itself. The MPI would find a fault only after the other
  // ranks had come, and they are not going there.
  void require_room(std::size_t sent_bytes, std::size_t room_bytes) const {
    if (sent_bytes == room_bytes || (sent_bytes < room_bytes && !call_.may_be_on_gpu)) return;
    fail(Fault::mismatch, "{} on rank {}: it sends itself {} bytes, but receives {}", name(Kind),
         rank_, sent_bytes, room_bytes);
  }

  void read_blocks(const Buffer& all, Side all_side, const Buffer& own, Side own_side) {
    if (!read_all(all, all_side)) return;
    constexpr bool scatters = family(Kind) == Op::scatter;
    const datav::View place = scatters ? call_.input_block(rank_) : call_.output_block(rank_);
    const bool is_alias =
        has_equal_blocks(Kind) && call_.bytes > 0 && own.type == all.type &&
        own.count == all.count &&
        own.data == datav::displace(
                        all.data, rank_ * all.count * all_side.reader.type().element.extent_bytes);
    if (is_in_place(own, is_alias, is_alias && all_side.reader.type().is_dense())) {
      own_side.view = place;
    } else if (!read(own, own_side)) {
      return;
    } else if (scatters) {
      require_room(place.bytes(), own_side.view.bytes());
      own_side.view = own_side.view.excerpt(0, place.bytes());
    } else {
      require_room(own_side.view.bytes(), place.bytes());
      call_.has_short_input = own_side.view.bytes() < place.bytes();
    }
  }

  // MPICH refuses one buffer for both sides only if they also share their counts and types.
  bool is_refused_alias(const Buffer& send, const Buffer& receive) const {
    return send.uneven && receive.uneven && send.data == receive.data && call_.output.bytes() > 0 &&
           send.uneven->counts == receive.uneven->counts && send.type == receive.type &&
           send.uneven->types == receive.uneven->types && shim_.host().refuses_uneven_aliases();
  }

  void read_exchange(const Arguments& given) {
    const Buffer& send = given.send;
    const Buffer& receive = given.receive;
    if (!read_all(receive, output())) return;
    const std::size_t received_bytes = call_.output_block(rank_).bytes();
    if (is_in_place(send, has_equal_blocks(Kind) && call_.bytes > 0 && send.data == receive.data &&
                              send.type == receive.type && send.count == receive.count)) {
      call_.input = call_.output;
      call_.input_starts = call_.output_starts;
    } else if (accept(!is_refused_alias(send, receive)) && read_all(send, input())) {
      const std::size_t sent_bytes = call_.input_block(rank_).bytes();
      require_room(sent_bytes, received_bytes);
      if (has_equal_blocks(Kind) && sent_bytes < received_bytes)
        call_.output = output_reader_.first_bytes(receive, ranks_, sent_bytes);
    }
  }

  bool read_edges(const Buffer& buffer, std::span<const Neighbors::Edge> edges, Side side) {
    if (!accept(side.reader.read_edges(shim_.datatypes(), buffer, edges, side.view))) return false;
    side.starts = side.reader.starts();
    return true;
  }

  void read_neighborhood(const Arguments& given, const Neighbors* neighbors) {
    call_.neighbors = neighbors;
    if (!accept(neighbors != nullptr) || !read_edges(given.receive, neighbors->sources, output()))
      return;
    const std::vector<Neighbors::Edge>& targets = neighbors->destinations;
    constexpr bool gathers = family(Kind) == Op::neighbor_allgather;
    const auto has_peer = [](Neighbors::Edge edge) { return edge.peer != Neighbors::nobody; };
    if (std::ranges::none_of(targets, has_peer) && gathers) return;
    if (!(gathers ? read(given.send, input()) : read_edges(given.send, targets, input()))) return;
    call_.bytes = divide_up<std::size_t>(call_.input.bytes(),
                                         gathers || targets.empty() ? 1 : targets.size());
    for (int i = 0; std::cmp_less(i, neighbors->sources.size()); ++i) {
      if (neighbors->sources[i].peer != rank_) continue;
      const auto twin = static_cast<int>(neighbors->destination_at(neighbors->sources[i]));
      if (!accept(std::cmp_less(twin, targets.size()))) return;
      require_room(gathers ? call_.bytes : call_.input_block(twin).bytes(),
                   call_.output_block(i).bytes());
    }
  }

  // In place, the receive buffer holds the whole input.
  static Buffer contribution(const Arguments& given) {
    Buffer buffer = given.send;
    if (buffer.data == MPI_IN_PLACE) buffer.data = given.receive.data;
    return buffer;
  }

  void read_reduce_scatter(const Arguments& given) {
    if (!read_all(contribution(given), input())) return;
    Buffer own = given.receive;
    if (given.send.uneven) own.count = given.send.uneven->counts[rank_];
    if (read(own, output())) is_in_place(given.send, given.send.data == own.data && own.count > 0);
  }

  // The standard allows MPI_IN_PLACE only where a result goes, but MPICH takes it anywhere.
  void read_vectors(const Arguments& given, bool has_result) {
    if (!read(contribution(given), input())) return;
    call_.bytes = call_.input.bytes();
    if (has_result && read(given.receive, output())) {
      is_in_place(given.send, given.send.data == given.receive.data && given.send.count > 0);
    }
  }

  // All ranks give the same operator and datatype, so they all decline alike.
  void read_operator(MPI_Op op, MPI_Datatype handle, Form form, bool is_from_session) {
    const Datatype* const type = operand_ = shim_.datatypes().find(handle, 1, operand_keeper_);
    const auto builtin = builtin_operator(op);
    if (builtin && type != nullptr) call_.reduction = type->reduction(*builtin);
    if (call_.reduction != nullptr) return;
    if (type == nullptr || !shim_.host().accepts_operator(op, handle)) {
      obstacle_ = invalid;
    } else if (form != Form::blocking) {
      // Only the MPI can keep an operator that the program frees, or apply one at a later time.
      obstacle_ = builtin ? "a kernel of the MPI's in a call that does not block"
                          : "a user's operator in a call that does not block";
    } else if (is_from_session) {
      // Without MPI_Init, Open MPI's MPI_Reduce_local crashes.
      obstacle_ = "an operator that is not copse's on a session's communicator";
    } else {
      mpi_operator_ = std::make_unique<MpiOperator>(op, handle, *type);
      call_.reduction = &mpi_operator_->reduction();
      if (!builtin && !shim_.settings().cuts_user_vectors) keep_vectors_whole(*type);
      if (call_.input.bytes() >= 16 * kib) mpi_operator_->borrow_room(shim_.workspaces());
    }
  }

  void keep_vectors_whole(const Datatype& type) {
    if (call_.input.bytes() == 0) return;
    if (call_.input.bytes() / type.bytes() > INT_MAX)
      obstacle_ = "a user's operator on more elements than an int counts";
    mpi_operator_->keep_vectors_whole(family(Kind) == Op::reduce_scatter ? type.bytes()
                                                                         : call_.bytes);
  }

  Shim& shim_;
  int rank_;
  int ranks_;
  const char* obstacle_ = nullptr;
  coll::Collective call_{.op = Kind};
  BufferReader input_reader_;
  BufferReader output_reader_{Abi::takes_uncommitted_output(Kind)};
  const Datatype* operand_ = nullptr;
  Datatypes::Reference operand_keeper_;
  std::unique_ptr<MpiOperator> mpi_operator_;
};

}  // namespace copse::pmpi
