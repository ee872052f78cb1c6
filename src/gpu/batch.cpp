#include "gpu/batch.hpp"

#include <algorithm>

#include "copse/arithmetic.hpp"

namespace copse::gpu {
namespace {

using datav::Move;

// Keeps the numbers of a task's units below a Divisor's limit of 2^31, including those past the end
// in the task's last block.
constexpr std::size_t most_task_bytes = 1024 * mib;

std::size_t widest_unit(const Move& move) {
  std::size_t bits = widest_unit_bytes | move.row_bytes;
  for (const Move::Side& side : {move.from, move.to}) {
    bits |= side.start;
    for (int level = 0; level < move.depth; ++level) bits |= side.strides[level];
  }
  return std::size_t{1} << std::countr_zero(bits);
}

std::uint32_t end_block(const std::vector<Task>& tasks) {
  return tasks.empty() ? 0 : tasks.back().first_block + divide_up(tasks.back().units, block_units);
}

void run_now(Device& device, const std::vector<Move>& moves) {
  auto* const stream = device.own_stream();
  if (moves.size() == 1 && moves[0].depth == 0) {
    device.copy(moves[0].to.data(), moves[0].from.data(), moves[0].row_bytes, stream);
    return device.wait(stream);
  }
  const Batch batch(device, moves);
  batch.launch(stream);
  device.wait(stream);
}

}  // namespace

bool can_fold(const datav::Reduction& reduction) {
  return reduction.builtin && with_work(reduction.builtin, [](auto) {});
}

std::vector<Task> tasks_for(std::span<const Move> moves, const datav::Reduction* reduction) {
  std::vector<Task> tasks;
  for (const Move& whole : moves) {
    if (whole.bytes() == 0) continue;
    const std::size_t unit = reduction != nullptr ? reduction->element_bytes : widest_unit(whole);
    for (const Move& move : whole.split(most_task_bytes, unit)) {
      Task task{.from = move.from,
                .to = move.to,
                .depth = move.depth,
                .unit_bytes = static_cast<std::uint32_t>(unit),
                .units = static_cast<std::uint32_t>(move.bytes() / unit),
                .first_block = end_block(tasks)};
      for (int level = 0; level < move.depth; ++level) {
        task.divisors[level] = Divisor(static_cast<std::uint32_t>(
            level == 0 ? move.row_bytes / unit : move.counts[level - 1]));
      }
      tasks.push_back(task);
    }
  }
  return tasks;
}

Batch::Batch(Device& device, std::span<const Move> moves, const datav::Reduction* reduction)
    : device_(&device) {
  const std::vector<Task> tasks = tasks_for(moves, reduction);
  if (tasks.empty()) return;
  const std::span<const std::byte> table = std::as_bytes(std::span(tasks));
  tasks_ = take_buffer(device, Memory::device, table.size());
  run_now(device, {Move::of(table.data(), tasks_.get(), table.size())});
  launch_ = {reinterpret_cast<const Task*>(tasks_.get()), static_cast<std::uint32_t>(tasks.size()),
             end_block(tasks), reduction != nullptr ? reduction->builtin : std::nullopt};
}

void pack(Device& device, const datav::View& from, std::byte* packed) {
  run_now(device, packing_moves(from, packed));
}

void unpack(Device& device, const std::byte* packed, const datav::View& to) {
  std::vector<Move> moves = packing_moves(to, datav::displace(packed, 0));
  for (Move& move : moves) move = move.reversed();
  run_now(device, moves);
}

}  // namespace copse::gpu
