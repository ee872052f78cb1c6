// The kernel's arithmetic.
#include <rapidcheck.h>

#include <numeric>

#include "gpu/gpus.hpp"
#include "halo/trial.hpp"

namespace copse::test {
namespace {

using datav::Move;

void copy_as_kernel(std::span<const Move> moves) {
  const std::vector<gpu::Task> tasks = gpu::tasks_for(moves, nullptr);
  const std::uint32_t blocks =
      tasks.back().first_block + divide_up(tasks.back().units, gpu::block_units);
  for (std::uint32_t block = 0; block < blocks; ++block) {
    const gpu::Task& task = gpu::task_of(tasks.data(), tasks.size(), block);
    for (std::uint32_t thread = 0; thread < gpu::block_threads; ++thread)
      gpu::Copying::run(task, block, thread);
  }
}

// A box within an array, and the offset of each of its bytes.
std::pair<Move, std::vector<std::size_t>> some_box() {
  const auto number = [](std::size_t least, std::size_t most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
  };
  const std::size_t grain = std::size_t{1} << number(0, 4);
  Move box{.row_bytes = grain * number(1, 9),
           .from = {static_cast<std::ptrdiff_t>(grain * number(0, 3))}};
  std::vector<std::size_t> offsets(box.row_bytes);
  std::iota(offsets.begin(), offsets.end(), box.from.start);
  for (std::size_t levels = number(0, Move::max_depth); levels > 0; --levels) {
    const std::size_t count = number(1, 4);
    const std::size_t stride = offsets.back() + 1 - offsets.front() + grain * number(0, 2);
    const std::size_t inner = offsets.size();
    box.repeat(count, static_cast<std::ptrdiff_t>(stride), static_cast<std::ptrdiff_t>(inner));
    for (std::size_t i = inner; i < count * inner; ++i)
      offsets.push_back(offsets[i - inner] + stride);
  }
  return {box, offsets};
}

}  // namespace

TEST_CASE("a divisor divides every kind of number below 2^31") {
  constexpr std::uint32_t end = 1U << 31;
  for (std::uint32_t i = 0; i < 100'000; ++i) {
    const std::uint32_t power = 1U << i % 31;
    const auto any = static_cast<std::uint32_t>(mix(0, i) % end);
    for (const std::uint32_t value : {power, power + 1, i + 1, any / power + 1}) {
      for (const std::uint32_t number : {0U, value - 1, any, end - 1, (end - 1) / value * value}) {
        std::uint32_t quotient = number;
        REQUIRE(gpu::Divisor(value).take_remainder(quotient) == number % value);
        REQUIRE(quotient == number / value);
      }
    }
  }
}

TEST_CASE("the kernel and the host pack the same bytes of any box, however it is split") {
  CHECK(rc::check([] {
    const auto [box, offsets] = some_box();
    std::vector<std::uint8_t> array(offsets.back() + 1);
    for (std::size_t i = 0; i < array.size(); ++i) array[i] = static_cast<std::uint8_t>(mix(0, i));
    std::vector<std::uint8_t> expected(offsets.size() + 16);
    for (std::size_t i = 0; i < offsets.size(); ++i) expected[i] = array[offsets[i]];
    const auto most_bytes =
        *rc::gen::inRange<std::size_t>(offsets.size() / 50 + 1, 2 * offsets.size() + 2);
    for (const bool is_by_kernel : {false, true}) {
      std::vector<std::uint8_t> packed(expected.size());
      const std::vector<Move> parts =
          box.between(box.from.placed_at(array.data()), box.packed_at(packed.data()))
              .split(most_bytes);
      is_by_kernel
          ? copy_as_kernel(parts)
          : static_cast<void>(std::ranges::for_each(parts, [](const Move& part) { copy(part); }));
      RC_ASSERT(packed == expected);
    }
  }));
}

TEST_CASE("accesses are as wide as addresses, strides and lengths allow") {
  const auto unit_of = [](std::ptrdiff_t start, std::size_t row_bytes, std::ptrdiff_t stride) {
    Move move{.row_bytes = row_bytes, .from = {start}};
    move.repeat(3, stride, 4096);
    return gpu::tasks_for({&move, 1}, nullptr).at(0).unit_bytes;
  };
  CHECK(unit_of(64, 64, 128) == 16);
  CHECK(unit_of(8, 64, 128) == 8);
  CHECK(unit_of(64, 12, 128) == 4);
  CHECK(unit_of(64, 64, -130) == 2);
  CHECK(unit_of(3, 64, 128) == 1);
}

TEST_CASE("a move of many gibibytes becomes tasks whose units can be divided") {
  const Move move{.row_bytes = 9000 * mib + 1};
  std::size_t bytes = 0;
  for (const gpu::Task& task : gpu::tasks_for({&move, 1}, nullptr)) {
    CHECK(task.units + gpu::block_units < 1U << 31);
    CHECK(std::cmp_equal(task.to.start, bytes));
    bytes += std::size_t{task.units} * task.unit_bytes;
  }
  CHECK(bytes == move.row_bytes);
}

TEST_SUITE("device") {
  TEST_CASE("a GPU folds to the same bits as the host, with every operator that it has") {
    if (!has_gpu()) return;
    on_ranks(1, [](const Bootstrap&) {
      // As any type, these are small numbers, or zero.
      std::array<std::vector<std::uint32_t>, 2> operands;
      for (std::uint32_t i = 0; i < 10'000; ++i)
        operands[i % 2].push_back(i % 7 == 0 ? 0 : 0x3f800000 + mix(0, i) % 0x700000);
      const std::size_t bytes = 4 * operands[0].size();
      std::array fields{Field<std::uint32_t>(bytes / 4, MemoryKind::gpu),
                        Field<std::uint32_t>(bytes / 4, MemoryKind::gpu)};
      fields[1].assign(operands[1]);
      int tried = 0;
      for (std::size_t i = 0; i < datav::operator_count * datav::scalar_count; ++i) {
        const datav::Reduction reduction =
            datav::builtin_reduction(static_cast<Operator>(i / datav::scalar_count),
                                     static_cast<Scalar>(i % datav::scalar_count));
        if (!gpu::can_fold(reduction)) continue;
        fields[0].assign(operands[0]);
        const gpu::Batch batch(
            first_gpu(),
            std::array{Move::of(fields[1].memory().base(), fields[0].memory().base(), bytes)},
            &reduction);
        batch.launch(nullptr);
        first_gpu().wait(nullptr);
        std::vector<std::uint32_t> expected = operands[0];
        fold(Move::of(operands[1].data(), expected.data(), bytes), reduction);
        CHECK_MESSAGE(fields[0].values() == expected, i);
        ++tried;
      }
      CHECK(tried == 8 * 10 + 3 + 2 * 4 + 2 * 2);  // integers, bool, reals and complex numbers
    });
  }
}

}  // namespace copse::test
