// One rank's part in a collective call, and the sequential model of its result. Any rank can
// compute any rank's input from the seed.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "arguments.hpp"
#include "buffer.hpp"
#include "operation.hpp"
#include "plan.hpp"

namespace copse::test {

class Call : public Operation {
 public:
  // Makes the call too.
  Call(Plan plan, const Communicator& comm)
      : plan_(std::move(plan)),
        own_(mix(plan_.seed + 2, comm.rank)),
        rank_(comm.rank),
        in_place_(plan_.in_place_at(rank_)),
        inputs_(count_inputs(comm)),
        origins_(find_origins(comm)) {
    make_buffers();
    const bool large = own_.one_in(2) && has_large_counts;
    describe(comm, large);
    persistent = plan_.form == Form::persistent;
    fragile = persistent && plan_.passed_on;
    if (!persistent) Call::refill();
    whereabouts.activity = description;
    if (plan_.reduction.fold_last != nullptr) whole_vector_count = length_from(0);
    large ? post<has_large_counts>(comm) : post<false>(comm);
    active = plan_.form == Form::nonblocking;
    if (own_.one_in(2) && !fragile) free_handles();
  }

  void refill() override {
    ++generation_;
    if (send_) send_->scramble(own_.bits());
    if (receive_) receive_->scramble(own_.bits());
    const bool amid_results = !send_ && !collective().personal && !collective().reduces;
    for (int block = 0; block < inputs_; ++block) {
      (send_ ? send_ : receive_)->write(amid_results ? rank_ : block, input({rank_, block}));
    }
  }

  void verify(const MPI_Status*) override {
    if (send_) send_->verify("send");
    if (!receive_) return;
    if (collective().reduces) {
      // Undefined: what follows a scattered result in place, and rank 0's exscan if not in place.
      if (in_place_ ? collective().personal : origins_.empty()) receive_->accept_blocks();
      if (!origins_.empty()) receive_->expect(0, fold());
    } else {
      // Undefined: the spare room in an allgather's blocks.
      if (plan_.has_spare_room && plan_.is_allgather()) receive_->accept_blocks();
      for (std::size_t block = 0; block < origins_.size(); ++block) {
        if (origins_[block].rank != MPI_PROC_NULL) receive_->expect(block, input(origins_[block]));
      }
    }
    receive_->verify("receive");
  }

 private:
  const Collective& collective() const { return plan_.collective; }

  int count_inputs(const Communicator& comm) const {
    const Flow flow = collective().flow;
    if (flow == Flow::none || (flow == Flow::from_root && rank_ != plan_.root)) return 0;
    if (!collective().personal) return 1;
    return flow == Flow::neighbours ? static_cast<int>(comm.neighbours.destinations.size())
                                    : comm.size;
  }

  std::vector<Origin> find_origins(const Communicator& comm) const {
    std::vector<Origin> origins;
    const auto from = [&](int first, int end) {
      for (int rank = first; rank < end; ++rank) origins.push_back({rank, rank_});
    };
    switch (collective().flow) {
      case Flow::none: break;
      case Flow::from_root: from(plan_.root, plan_.root + 1); break;
      case Flow::to_root: from(0, rank_ == plan_.root ? comm.size : 0); break;
      case Flow::all: from(0, comm.size); break;
      case Flow::up_to_self: from(0, rank_ + 1); break;
      case Flow::below_self: from(0, rank_); break;
      case Flow::neighbours: origins = comm.neighbours.sources; break;
    }
    if (!collective().personal) {
      for (Origin& origin : origins) origin.block = 0;
    }
    return origins;
  }

  Bytes input(Origin origin) const {
    const std::uint64_t seed = mix(mix(mix(plan_.seed, generation_), origin.rank), origin.block);
    Bytes data = noise(seed, plan_.length(origin) * plan_.element_bytes);
    if (!collective().reduces) return data;
    for (std::size_t at = 0; at < data.size(); at += plan_.element_bytes) {
      plan_.reduction.draw(op_, origin.rank, mix(seed, at), &data[at]);
    }
    return data;
  }

  // In elements, of this rank's input from one block on.
  int length_from(int first_block) const {
    int length = 0;
    for (int block = first_block; block < inputs_; ++block) length += plan_.length({rank_, block});
    return length;
  }

  Bytes fold() const {
    const Reduction& reduction = plan_.reduction;
    const bool has_special_end =
        reduction.fold_last != nullptr && length_from(origins_[0].block + 1) == 0;
    Bytes total = input(origins_[0]);
    for (std::size_t next = 1; next < origins_.size(); ++next) {
      const Bytes operand = input(origins_[next]);
      for (std::size_t at = 0; at < total.size(); at += plan_.element_bytes) {
        if (has_special_end && at + plan_.element_bytes == total.size()) {
          reduction.fold_last(&total[at], &operand[at]);
        } else {
          reduction.fold(op_, &total[at], &operand[at]);
        }
      }
    }
    return total;
  }

  std::unique_ptr<Buffer> make_buffer(Shape shape, std::vector<int> lengths) {
    // A rank without neighbours still passes the common count.
    if (shape == Shape::adjacent && lengths.empty()) lengths = {plan_.length({})};
    return std::make_unique<Buffer>(own_, choose_layout(shape, lengths));
  }

  // The MPIs get some derived types wrong. Open MPI takes a stride of -1 byte for +1.
  Layout choose_layout(Shape shape, const std::vector<int>& lengths) {
    if (collective().reduces) return adjacent_layout(plan_.reduction.type, lengths);
    if (plan_.passed_on) return adjacent_layout(element(own_, plan_.element_bytes), lengths);
    return random_layout(own_, shape, plan_.element_bytes, lengths);
  }

  // A side that the call ignores gets no buffer.
  void make_buffers() {
    const Collective& what = collective();
    const bool is_root = rank_ == plan_.root;
    if (what.flow == Flow::none) return;
    std::vector<int> sent(inputs_);
    for (int block = 0; int& length : sent) length = plan_.length({rank_, block++});
    std::vector<int> received(origins_.size());
    for (int block = 0; int& length : received) length = plan_.room(rank_, origins_[block++]);
    if (what.reduces) received = in_place_ ? sent : std::vector{sent[what.personal ? rank_ : 0]};

    const bool spreads = what.flow == Flow::from_root;
    if (spreads ? is_root : !in_place_) {
      send_ = make_buffer(what.personal ? what.shape : Shape::adjacent, sent);
    }
    if (spreads && is_root && (in_place_ || !what.personal)) return;
    if (what.flow == Flow::to_root && !is_root) return;
    receive_ = make_buffer(spreads ? Shape::adjacent : what.shape, received);
  }

  void describe(const Communicator& comm, bool large) {
    constexpr std::array forms{"blocking", "nonblocking", "persistent"};
    description =
        fmt::format("{} {}{}{}, root {}, as rank {} of {} on {}",
                    forms[static_cast<int>(plan_.form)], collective().name, large ? "_c" : "",
                    in_place_ ? " in place" : "", plan_.root, rank_, comm.size, comm.name);
    if (collective().reduces) description += ", with " + plan_.reduction.name;
    if (plan_.has_spare_room) description += ", with spare room";
    if (send_) description += "\n  send " + send_->layout().describe();
    if (receive_) description += "\n  receive " + receive_->layout().describe();
  }

  template <bool Large>
  void post(const Communicator& comm) {
    auto send = send_ ? send_arguments_.of<Large>(*send_) : Arguments::nonsense<Large>(own_);
    auto receive =
        receive_ ? receive_arguments_.of<Large>(*receive_) : Arguments::nonsense<Large>(own_);
    if (in_place_) (send_ ? receive : send).data = MPI_IN_PLACE;
    invoke({collective().kind, plan_.form, *comm.handle, plan_.root, rank_ == plan_.root, op_,
            &request},
           send, receive);
  }

  void free_handles() {
    plan_.reduction.handle.reset();
    plan_.reduction.type.handle.reset();
    if (send_) send_->free_types();
    if (receive_) receive_->free_types();
  }

  Plan plan_;
  MPI_Op op_ = plan_.reduction.handle ? *plan_.reduction.handle : MPI_OP_NULL;
  Dice own_;
  int rank_;
  bool in_place_;
  int inputs_;  // Blocks that this rank contributes.
  std::vector<Origin> origins_;
  int generation_ = 0;
  std::unique_ptr<Buffer> send_;
  std::unique_ptr<Buffer> receive_;
  Arguments send_arguments_;
  Arguments receive_arguments_;
};

}  // namespace copse::test
