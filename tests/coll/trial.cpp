#include "coll/trial.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "gpu/batch.hpp"
#include "support/affine.hpp"
#include "support/arena_arrays.hpp"

namespace copse::test {
namespace {

// Neither is a multiple of a reduction's element, so elements straddle the gaps.
constexpr std::size_t run_bytes = 100;
constexpr std::size_t stride_bytes = 111;
const datav::Element runs{Layout::contiguous(run_bytes), stride_bytes};
constexpr std::byte untouched{0xee};

void compose(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes,
             const void*) {
  for (std::size_t at = 0; at < bytes; at += sizeof(Affine)) {
    Affine first{};
    Affine second{};
    std::memcpy(&first, left + at, sizeof first);
    std::memcpy(&second, right + at, sizeof second);
    first = first.then(second);
    std::memcpy(out + at, &first, sizeof first);
  }
}

const datav::Reduction composition{compose, nullptr, sizeof(Affine), false};
const datav::Reduction sum = datav::builtin_reduction(Operator::sum, Scalar::uint64);

// Repeating saves most of the time, and no segment or piece is a multiple of this prime.
constexpr std::size_t period = 1009;

Bytes words(std::size_t bytes, auto word_at) {
  Bytes data(divide_up<std::size_t>(bytes, 8) * 8);
  for (std::size_t i = 0; 8 * i < bytes && i < period; ++i) {
    const auto word = std::bit_cast<std::uint64_t>(word_at(i));
    for (std::size_t at = 8 * i; at < bytes; at += 8 * period) std::memcpy(&data[at], &word, 8);
  }
  data.resize(bytes);
  return data;
}

// What the ranks give, and what that adds up to.
class Values {
 public:
  explicit Values(const Trial::Shape& shape) : shape_(shape) {}

  // The length of the block that goes from one rank to another. Only an alltoall's depends on both.
  std::size_t bytes(int from, int to) const {
    std::size_t length = shape_.bytes;
    if (!has_equal_blocks(shape_.op)) {
      const bool gathers = family(shape_.op) == Op::gather || family(shape_.op) == Op::allgather ||
                           family(shape_.op) == Op::neighbor_allgather;
      const int owner = gathers ? from : to;
      // In place, an alltoall sends as much as it receives.
      const int key = family(shape_.op) == Op::alltoall ? from * to + from + to : owner;
      length = mix(shape_.seed, key) % 4 * length / 2;
    }
    return traits(shape_.op).reduces ? length / 8 * 8 : length;
  }

  Bytes block(int from, int to) const {
    return words(bytes(from, to), [&](std::size_t i) { return Affine::of(from, position(to, i)); });
  }

  // Over the first `count` ranks.
  Bytes reduced(int count, int to) const {
    return words(bytes(0, to), [&](std::size_t i) {
      if (!shape_.commutative)
        return std::bit_cast<std::uint64_t>(Affine::fold(count, position(to, i)));
      std::uint64_t total = 0;
      for (int rank = 0; rank < count; ++rank) {
        total += std::bit_cast<std::uint64_t>(Affine::of(rank, position(to, i)));
      }
      return total;
    });
  }

  // Joins the blocks, and writes the offset of each to `starts`.
  static Bytes side_by_side(std::size_t count, auto block_of, std::vector<std::size_t>& starts) {
    Bytes all;
    starts = {0};
    for (std::size_t i = 0; i < count; ++i) {
      const Bytes next = block_of(static_cast<int>(i));
      all.insert(all.end(), next.begin(), next.end());
      starts.push_back(all.size());
    }
    return all;
  }

 private:
  std::size_t position(int to, std::size_t i) const {
    return i + shape_.seed + (std::size_t{1} << 32) * to;
  }

  Trial::Shape shape_;
};

}  // namespace

Memory::Memory(const Bytes& packed, bool has_gaps, gpu::Device* device, bool is_shared)
    : has_gaps_(has_gaps),
      bytes_(packed.size()),
      memory_(is_shared ? &arena_resource : std::pmr::get_default_resource()),
      device_(device) {
  const Bytes contents = spread(packed);
  memory_.resize(contents.size());
  std::ranges::copy(contents, memory_.begin());
  if (device == nullptr) return;
  on_gpu_ = gpu::take_buffer(*device, gpu::Memory::device, memory_.size());
  gpu::unpack(*device, memory_.data(), {on_gpu_.get(), memory_.size()});
}

bool Memory::holds(const Bytes& packed) const {
  if (packed.size() != bytes_) return false;
  if (device_ == nullptr)
    return std::memcmp(memory_.data(), spread(packed).data(), memory_.size()) == 0;
  Bytes found(memory_.size());
  gpu::pack(*device_, {on_gpu_.get(), found.size()}, found.data());
  return found == spread(packed);
}

void Memory::store(const datav::View& part, const Bytes& packed) const {
  if (device_ == nullptr) return part.unpack(packed.data());
  const gpu::Buffer pinned = gpu::take_buffer(*device_, gpu::Memory::pinned, packed.size());
  std::ranges::copy(packed, pinned.get());
  gpu::unpack(*device_, pinned.get(), part);
}

Bytes Memory::spread(const Bytes& packed) const {
  const std::size_t stride = has_gaps_ ? stride_bytes : run_bytes;
  Bytes memory((packed.size() / run_bytes + 2) * stride, untouched);
  for (std::size_t at = 0; at < packed.size(); at += run_bytes) {
    std::memcpy(&memory[at / run_bytes * stride], &packed[at],
                std::min(run_bytes, packed.size() - at));
  }
  return memory;
}

datav::View Memory::view() const {
  const std::byte* const start = device_ != nullptr ? on_gpu_.get() : memory_.data();
  if (!has_gaps_) return {start, bytes_};
  return datav::View(start, runs, bytes_ / run_bytes + 2).excerpt(0, bytes_);
}

Trial::Data::Data(const Shape& shape, int ranks, int rank) {
  if (is_among_neighbors(shape.op)) {
    exchange_with_neighbors(shape, ranks, rank);
    return;
  }
  const Values values(shape);
  const bool is_root = !traits(shape.op).rooted || rank == shape.root;
  const auto for_each_rank = [&](int to) { return values.block(rank, to); };
  if (family(shape.op) == Op::scatter || family(shape.op) == Op::alltoall ||
      family(shape.op) == Op::reduce_scatter) {
    if (is_root) given = Values::side_by_side(ranks, for_each_rank, input_starts);
  } else if (shape.op != Op::bcast) {
    given = values.block(rank, 0);
  }
  switch (family(shape.op)) {
    case Op::barrier: break;
    case Op::bcast: result = values.block(shape.root, 0); break;
    case Op::scatter: result = values.block(shape.root, rank); break;
    case Op::gather:
    case Op::allgather:
    case Op::alltoall: {
      const int to = family(shape.op) == Op::alltoall ? rank : 0;
      if (is_root)
        result = Values::side_by_side(
            ranks, [&](int from) { return values.block(from, to); }, output_starts);
      break;
    }
    case Op::reduce_scatter: result = values.reduced(ranks, rank); break;
    default: {
      const int count = is_scan(shape.op) ? scanned_ranks(shape.op, rank) : ranks;
      if (is_root && count > 0) result = values.reduced(count, 0);
    }
  }
  before = shape.op == Op::bcast && is_root ? result : Bytes(result.size(), untouched);
  in_place =
      shape.in_place && is_root && shape.op != Op::bcast && (shape.op != Op::exscan || rank > 0);
}

// Two edges lead to the next rank, and between them one to the rank itself.
void Trial::Data::exchange_with_neighbors(const Shape& shape, int ranks, int rank) {
  const Ring ring{ranks, rank};
  const std::array sources{ring.behind(1), rank, ring.behind(1)};
  neighbors = Neighbors::of_graph(sources, std::array{ring.ahead(1), rank, ring.ahead(1)});
  const bool gathers = family(shape.op) == Op::neighbor_allgather;
  const auto block = [&](int from, int edge) {
    return Values(shape).block(from, gathers ? 0 : edge);
  };
  given = gathers
              ? block(rank, 0)
              : Values::side_by_side(3, [&](int edge) { return block(rank, edge); }, input_starts);
  result = Values::side_by_side(
      3, [&](int edge) { return block(sources.at(edge), edge); }, output_starts);
  before = Bytes(result.size(), untouched);
}

Trial::Trial(int ranks, int rank, const Shape& shape)
    : data_(shape, ranks, rank),
      input_(data_.given, shape.has_gaps, shape.device, shape.is_shared),
      output_(data_.before, shape.has_gaps, shape.device, shape.is_shared),
      collective_{.op = shape.op,
                  .in_place = data_.in_place,
                  .root = shape.root,
                  .bytes = std::max(data_.given.size(), data_.result.size()),
                  .input = input_.view(),
                  .output = output_.view(),
                  .may_be_on_gpu = shape.device != nullptr} {
  if (traits(shape.op).reduces) collective_.reduction = shape.commutative ? &sum : &composition;
  if (!data_.input_starts.empty() || !data_.output_starts.empty()) {
    collective_.bytes = divide_up<std::size_t>(collective_.bytes, ranks);
  }
  if (!has_equal_blocks(shape.op)) {
    if (!data_.input_starts.empty()) collective_.input_starts = data_.input_starts.data();
    if (!data_.output_starts.empty()) collective_.output_starts = data_.output_starts.data();
  }
  if (is_among_neighbors(shape.op)) {
    collective_.neighbors = &data_.neighbors;
    collective_.bytes = data_.given.size();
  }
  if (data_.in_place) share_one_buffer(rank);
}

void Trial::share_one_buffer(int rank) {
  const Op kind = family(collective_.op);
  if (kind == Op::scatter) {
    collective_.output = collective_.input_block(rank);
    data_.result = data_.before;
  } else if (kind == Op::reduce_scatter) {
    collective_.output = collective_.input.excerpt(0, data_.result.size());
    std::ranges::copy(std::exchange(data_.result, data_.before), data_.given.begin());
  } else {
    const bool gathers = kind == Op::gather || kind == Op::allgather;
    collective_.input = gathers ? collective_.output_block(rank) : collective_.output;
    output_.store(collective_.input, data_.given);
  }
}

bool Trial::is_right() const { return output_.holds(data_.result) && input_.holds(data_.given); }

std::string_view run_trial(runtime::Dispatcher& communicator, const Trial::Shape& shape) {
  const Trial trial(communicator, shape);
  const std::string_view algorithm = communicator.run(trial.collective()).label().algorithm;
  INFO(name(shape.op), " by ", algorithm, ", root ", shape.root, ", ", shape.bytes,
       " bytes, in place ", shape.in_place, ", gaps ", shape.has_gaps, ", shared ", shape.is_shared,
       ", commutative ", shape.commutative);
  REQUIRE(trial.is_right());
  return algorithm;
}

}  // namespace copse::test
