#include "api/collective_args.hpp"

#include <array>

#include "gpu/device.hpp"

namespace copse::api {
namespace {

constexpr std::array<std::string_view, datav::operator_count> operator_names{
    "sum",         "product", "min",    "max",     "logical_and",  "logical_or",
    "logical_xor", "bit_and", "bit_or", "bit_xor", "min_location", "max_location"};

void fold_custom(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes,
                 const void* custom) {
  static_cast<const Reducer::Custom*>(custom)->fold(left, right, out, bytes);
}

bool are_the_same(const Input& a, const Input& b) {
  if (a.bytes() != b.bytes()) return false;
  std::array<std::vector<std::int64_t>, 2> words;
  a.layout()
      .shifted(static_cast<const std::byte*>(a.base()) - static_cast<const std::byte*>(b.base()))
      .encode(words[0]);
  b.layout().encode(words[1]);
  return words[0] == words[1];
}

bool hulls_overlap(const Input& a, const Input& b) {
  const Chunk first = a.layout().hull();
  const Chunk second = b.layout().hull();
  return datav::overlap(datav::displace(a.base(), first.offset_bytes), first.bytes,
                        datav::displace(b.base(), second.offset_bytes), second.bytes);
}

}  // namespace

template <class... Args>
void CollectiveArgs::refuse(fmt::format_string<Args...> format, Args&&... args) const {
  fail(Fault::argument, "{} on rank {}: {}", name(call_.op), job_rank_,
       fmt::format(format, std::forward<Args>(args)...));
}

CollectiveArgs::CollectiveArgs(const coll::Group& group, const Collective& given)
    : rank_(group.rank()),
      job_rank_(group.members()[rank_]),
      ranks_(group.size()),
      is_reproducible_(group.selector().is_reproducible()),
      call_{.op = given.op, .root = given.root} {
  if (index(given.op) >= all_ops.size()) fail(Fault::argument, "there is no such collective");
  if (is_among_neighbors(given.op))
    fail(Fault::argument, "a communicator has no topology, and so no neighbourhood collectives");
  if (!traits(given.op).rooted) call_.root = 0;
  call_.may_be_on_gpu = given.input.is_on_gpu() || given.output.is_on_gpu();
  // Without the CUDA module, the call is refused before it is counted.
  if (call_.may_be_on_gpu) gpu::module();
  if (call_.root < 0 || call_.root >= group.size()) {
    fail(Fault::rank, "{}: there is no root {}: the communicator has 0 to {}", name(given.op),
         given.root, group.size() - 1);
  }
  const bool is_root = !traits(given.op).rooted || rank_ == given.root;
  switch (family(given.op)) {
    case Op::barrier: return;
    case Op::bcast:
      read_output(given.output);
      call_.bytes = call_.output.bytes();
      return;
    case Op::scatter:
    case Op::reduce_scatter: read_scatter(given, is_root); break;
    case Op::gather:
    case Op::allgather: read_gather(given, is_root); break;
    case Op::alltoall: read_alltoall(given); break;
    default: read_reduction(given, is_root && (given.op != Op::exscan || rank_ > 0));
  }
  if (traits(given.op).reduces) read_operator(given);
  if (call_.input.bytes() > 0 && call_.output.bytes() > 0) find_overlap(given);
}

void CollectiveArgs::require_length(const char* what, std::size_t bytes, std::size_t wanted) const {
  if (bytes != wanted) refuse("{} has {} bytes, but must have {}", what, bytes, wanted);
}

void CollectiveArgs::read_input(const Input& data) {
  input_.memory.set(data);
  call_.input = input_.memory.view();
}

void CollectiveArgs::read_output(const Output& data) {
  output_.memory.set(data);
  call_.output = output_.memory.view();
}

// The offsets of the ranks' blocks in `all`, in bytes. Null if the blocks are all of one length.
const std::size_t* CollectiveArgs::block_starts(const Input& all, const Counts& counts,
                                                Side& side) {
  call_.bytes = divide_up(all.bytes(), ranks_);
  if (has_equal_blocks(call_.op)) {
    if (all.bytes() % ranks_ != 0)
      refuse("{} bytes do not make {} equal blocks", all.bytes(), ranks_);
    return nullptr;
  }
  if (counts.size() != ranks_) refuse("there are {} counts for {} ranks", counts.size(), ranks_);
  side.starts.reserve(ranks_ + 1);
  side.starts.push_back(0);
  for (const std::size_t count : counts) {
    if (count > (all.bytes() - side.starts.back()) / all.element_bytes())
      refuse("the counts add up to more than the {} elements of their buffer",
             all.bytes() / all.element_bytes());
    side.starts.push_back(side.starts.back() + count * all.element_bytes());
  }
  require_length("the buffer of all blocks", all.bytes(), side.starts.back());
  return side.starts.data();
}

void CollectiveArgs::read_scatter(const Collective& given, bool is_root) {
  read_output(given.output);
  call_.bytes = call_.output.bytes();
  if (!is_root) return;
  read_input(given.input);
  call_.input_starts = block_starts(given.input, given.input_counts, input_);
  require_length("its own block", call_.output.bytes(), call_.input_block(rank_).bytes());
}

void CollectiveArgs::read_gather(const Collective& given, bool is_root) {
  read_input(given.input);
  call_.bytes = call_.input.bytes();
  if (!is_root) return;
  read_output(given.output);
  call_.output_starts = block_starts(given.output, given.output_counts, output_);
  require_length("its own block", call_.input.bytes(), call_.output_block(rank_).bytes());
}

void CollectiveArgs::read_alltoall(const Collective& given) {
  read_input(given.input);
  read_output(given.output);
  if (has_equal_blocks(call_.op))
    require_length("the output", call_.output.bytes(), call_.input.bytes());
  call_.output_starts = block_starts(given.output, given.output_counts, output_);
  call_.input_starts = block_starts(given.input, given.input_counts, input_);
  require_length("the block from itself", call_.output_block(rank_).bytes(),
                 call_.input_block(rank_).bytes());
}

void CollectiveArgs::read_reduction(const Collective& given, bool has_result) {
  read_input(given.input);
  call_.bytes = call_.input.bytes();
  if (!has_result) return;
  read_output(given.output);
  require_length("the result", call_.output.bytes(), call_.bytes);
}

// Which operands one rank folds at once depends on the algorithm, and so would the rounding.
void CollectiveArgs::read_builtin(const Reducer& reducer, std::optional<Scalar> scalar) {
  const Operator op = reducer.builtin();
  const datav::Reduction* const found = scalar ? datav::find_builtin(op, *scalar) : nullptr;
  if (!scalar || found == nullptr)
    refuse("{} is not defined on the input's type. Reducer::of makes other operators",
           operator_name_);
  reduction_ = *found;
  const std::size_t kind =
      reducer.label() * datav::scalar_count + static_cast<std::size_t>(*scalar);
  reduction_.signature =
      static_cast<std::uint16_t>(kind * datav::operator_count + static_cast<std::size_t>(op));
  if (is_reproducible_) reduction_.widening = nullptr;
}

void CollectiveArgs::read_operator(const Collective& given) {
  const Input& input = given.input;
  if (call_.output.bytes() > 0 && (given.output.scalar() != input.scalar() ||
                                   given.output.element_bytes() != input.element_bytes())) {
    refuse("the input and the result have different types");
  }
  custom_ = given.reducer.custom();
  if (custom_) {
    reduction_ = {fold_custom, custom_.get(), custom_->element_bytes, custom_->is_commutative};
    operator_name_ = "an operator of the program's";
    require_length("an element", input.element_bytes(), custom_->element_bytes);
  } else {
    operator_name_ = operator_names.at(static_cast<std::size_t>(given.reducer.builtin()));
    read_builtin(given.reducer, input.scalar());
  }
  call_.reduction = &reduction_;
  if ((has_equal_blocks(call_.op) ? call_.bytes : 0) % input.element_bytes() != 0)
    refuse("{} bytes are not whole elements of {}", call_.bytes, input.element_bytes());
}

// A collective that cannot work in place copies a buffer first, so any overlap is safe there. An
// alltoall may instead swap its blocks, if each goes where it came from. Layouts with gaps may
// interleave, so an overlap is refused only between contiguous buffers.
void CollectiveArgs::find_overlap(const Collective& given) {
  if (!hulls_overlap(given.input, given.output)) return;
  if (family(call_.op) == Op::alltoall) {
    call_.in_place = are_the_same(given.input, given.output) &&
                     (has_equal_blocks(call_.op) || input_.starts == output_.starts);
    call_.has_overlap = !call_.in_place;
    return;
  }
  const bool scatters = family(call_.op) == Op::scatter;
  const datav::View from = scatters ? call_.input_block(rank_) : call_.input;
  const datav::View to = gives_all_blocks(call_.op) ? call_.output_block(rank_) : call_.output;
  const bool have_no_gaps = call_.input.is_contiguous() && call_.output.is_contiguous();
  call_.in_place =
      !works_in_place(call_.op) ||
      (have_no_gaps ? from.data() == to.data() : are_the_same(given.input, given.output));
  if (have_no_gaps && !call_.in_place) refuse("the input and the output overlap, but not in place");
}

}  // namespace copse::api
