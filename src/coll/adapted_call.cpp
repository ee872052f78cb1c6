#include "coll/adapted_call.hpp"

namespace copse::coll {
namespace {

bool swaps_in_place(const Collective& call, const Choice& choice) {
  return family(call.op) == Op::alltoall &&
         call.input.bytes() >= AdaptedCall::least_swapped_bytes &&
         (choice.is_built_in("shm_flat") || choice.is_built_in("shm_pull") ||
          choice.is_built_in("pairwise"));
}

}  // namespace

void AdaptedCall::adapt(const Choice& choice, int rank) {
  if (call_.in_place && family(call_.op) == Op::reduce_scatter) {
    set_output_aside();
  } else if (call_.has_overlap || (call_.in_place && !swaps_in_place(call_, choice))) {
    set_input_aside();
  }
  if (!call_.has_short_input) return;
  const datav::View own_block = call_.output_block(rank);
  copy(call_.input, own_block.excerpt(0, call_.input.bytes()));
  call_.input = own_block;
  call_.in_place = true;
}

void AdaptedCall::set_input_aside() {
  const std::size_t bytes = call_.input.bytes();
  call_.input.pack(room_.reserve(bytes));
  call_.input = {room_.data(), bytes};
  call_.in_place = false;
}

void AdaptedCall::set_output_aside() {
  result_place_ = call_.output;
  call_.output = {room_.reserve(result_place_.bytes()), result_place_.bytes()};
  call_.in_place = false;
}

}  // namespace copse::coll
