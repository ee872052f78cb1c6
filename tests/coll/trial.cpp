#include "coll/trial.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <cstring>

#include "support/affine.hpp"

namespace copse::test {
namespace {

// Neither is a multiple of a reduction's element, so elements straddle the gaps.
constexpr std::size_t run_bytes = 100;
constexpr std::size_t stride_bytes = 111;
const datav::Element runs{datav::Layout::contiguous(run_bytes), stride_bytes};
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
const datav::Reduction sum = builtin_reduction(datav::Operator::sum, datav::Scalar::uint64);

Bytes words(std::size_t bytes, auto word_at) {
  Bytes data(divide_up<std::size_t>(bytes, 8) * 8);
  for (std::size_t i = 0; 8 * i < bytes; ++i) {
    const auto word = std::bit_cast<std::uint64_t>(word_at(i));
    std::memcpy(&data[8 * i], &word, 8);
  }
  data.resize(bytes);
  return data;
}

// What the ranks give, and what that adds up to.
struct Values {
  Bytes of(int rank) const {
    return words(bytes, [&](std::size_t i) { return Affine::of(rank, i + shape.seed); });
  }

  Bytes side_by_side() const {
    Bytes all;
    for (int rank = 0; rank < ranks; ++rank) std::ranges::copy(of(rank), std::back_inserter(all));
    return all;
  }

  Bytes reduced() const {
    return words(bytes, [&](std::size_t i) {
      if (!shape.commutative)
        return std::bit_cast<std::uint64_t>(Affine::fold(ranks, i + shape.seed));
      std::uint64_t total = 0;
      for (int rank = 0; rank < ranks; ++rank) {
        total += std::bit_cast<std::uint64_t>(Affine::of(rank, i + shape.seed));
      }
      return total;
    });
  }

  Trial::Shape shape;
  int ranks;
  std::size_t bytes;
};

}  // namespace

Memory::Memory(const Bytes& packed, bool has_gaps)
    : has_gaps_(has_gaps), bytes_(packed.size()), memory_(spread(packed)) {}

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
  if (!has_gaps_) return {memory_.data(), bytes_};
  return datav::View(memory_.data(), runs, bytes_ / run_bytes + 2).excerpt(0, bytes_);
}

struct Trial::Data {
  Data(const Shape& shape, int ranks, int rank)
      : bytes(traits(shape.op).reduces ? shape.bytes / 8 * 8 : shape.bytes) {
    const Values values{shape, ranks, bytes};
    const bool is_root = !traits(shape.op).rooted || rank == shape.root;
    in_place = shape.in_place && is_root && shape.op != Op::bcast;
    switch (shape.op) {
      case Op::barrier: break;
      case Op::bcast: result = values.of(shape.root); break;
      case Op::scatter:
        if (is_root) given = values.side_by_side();
        result = values.of(rank);
        break;
      case Op::gather:
      case Op::allgather:
        given = values.of(rank);
        if (is_root) result = values.side_by_side();
        break;
      case Op::reduce:
      case Op::allreduce:
        given = values.of(rank);
        if (is_root) result = values.reduced();
        break;
    }
    before = shape.op == Op::bcast && is_root ? result : Bytes(result.size(), untouched);
    own_offset = traits(shape.op).reduces ? 0 : rank * bytes;
  }

  std::size_t bytes;
  bool in_place;
  std::size_t own_offset;  // of the shorter buffer in the longer, when in place
  Bytes given;
  Bytes before;
  Bytes result;
};

Trial::Trial(const coll::Communicator& communicator, const Shape& shape)
    : Trial(shape, Data(shape, communicator.size(), communicator.rank())) {}

Trial::Trial(const Shape& shape, const Data& data)
    : given_(data.given),
      expected_(data.result),
      input_(data.given, shape.has_gaps),
      output_(data.before, shape.has_gaps),
      collective_{shape.op, data.in_place, shape.root, data.bytes, input_.view(), output_.view()} {
  if (traits(shape.op).reduces) collective_.reduction = shape.commutative ? &sum : &composition;
  if (!data.in_place) return;
  if (shape.op == Op::scatter) {
    collective_.output = input_.view().excerpt(data.own_offset, data.bytes);
    expected_ = data.before;
  } else {
    collective_.input = output_.view().excerpt(data.own_offset, data.given.size());
    collective_.input.unpack(data.given.data());
  }
}

bool Trial::is_right() const { return output_.holds(expected_) && input_.holds(given_); }

std::string_view run_trial(coll::Communicator& communicator, const Trial::Shape& shape) {
  const Trial trial(communicator, shape);
  const std::string_view algorithm = communicator.run(trial.collective()).label().algorithm;
  INFO(name(shape.op), " by ", algorithm, ", root ", shape.root, ", ", shape.bytes,
       " bytes, in place ", shape.in_place, ", gaps ", shape.has_gaps, ", commutative ",
       shape.commutative);
  REQUIRE(trial.is_right());
  return algorithm;
}

}  // namespace copse::test
