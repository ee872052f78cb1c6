#pragma once

#include "pytorch/group.hpp"

namespace copse::pytorch {

// Sums or averages sparse COO tensors, such as an embedding's gradients, by gathering all ranks'
// entries. It first waits to learn how many each rank has, even if the call is asynchronous.
c10::intrusive_ptr<Work> allreduce_sparse(Group& group, int ranks, const at::Tensor& tensor,
                                          const c10d::ReduceOp& op, Group::Manner manner);

}  // namespace copse::pytorch
