#include "halo/script.hpp"

#include <map>
#include <utility>

namespace copse::halo {
namespace {

using Steps = std::vector<Step>;

void add_moves(Step& step, const Load& load) {
  for (const Piece& piece : load) step.moves.push_back(piece.move);
}

// Adds the nth tile that this rank fills, or empties, to the nth step.
void add_tiles(Steps& steps, const Link& link, Op op, bool fills) {
  for (const Cargo& cargo : link.cargoes()) {
    if (cargo.is_filled_in(op) != fills) continue;
    if (cargo.number == std::ssize(steps)) steps.emplace_back();
    Step& step = steps[cargo.number];
    step.needs.push_back(cargo.tile.get());
    step.finishes.push_back(cargo.tile.get());
    step.packs_for_core = fills && link.has_shared_buffers();
    add_moves(step, cargo.load_in(op));
  }
}

std::vector<Load> placed_loads(const Brief& brief, std::span<const Piece> local, Op op) {
  std::vector<Load> loads =
      cut_into_loads(local, HaloRoute::local, brief.device != nullptr, brief.element_bytes);
  for (Load& load : loads) {
    for (Piece& piece : load) {
      const std::byte* const start = brief.starts[piece.array];
      const datav::Move move = op == Op::halo ? piece.move : piece.move.reversed();
      piece.move = move.between(move.from.placed_at(start), move.to.placed_at(start));
    }
  }
  return loads;
}

// A GPU's tiles are always free to be filled in an exchange, so one kernel packs for all links.
std::vector<Steps> exchange_steps(const Brief& brief, const std::deque<Link>& links,
                                  std::span<const Load> local) {
  std::vector<Steps> all;
  Steps own(local.size());
  for (std::size_t i = 0; i < local.size(); ++i) add_moves(own[i], local[i]);
  for (const Link& link : links)
    add_tiles(brief.device != nullptr ? own : all.emplace_back(), link, Op::halo, true);
  all.push_back(std::move(own));
  for (const Link& link : links) add_tiles(all.emplace_back(), link, Op::halo, false);
  return all;
}

// A cell may be in several halos. They are added by direction, once all are there, so that neither
// the routes nor the order of arrival change a bit.
Steps additions(const Brief& brief, const std::deque<Link>& links, std::span<const Load> local) {
  std::map<std::pair<int, std::size_t>, Step> by_direction;
  const auto add = [&](const Load& load) {
    for (const Piece& piece : load) {
      Step& step = by_direction[{piece.direction, piece.array}];
      step.moves.push_back(piece.move);
      step.sum = brief.sums[piece.array];
    }
  };
  std::vector<Tile*> tiles;
  for (const Link& link : links) {
    for (const Cargo& cargo : link.cargoes()) {
      if (!cargo.is_own) continue;
      add(cargo.backwards);
      tiles.push_back(cargo.tile.get());
    }
  }
  for (const Load& load : local) add(load);
  Steps steps;
  steps.reserve(by_direction.size());
  for (auto& [key, step] : by_direction) steps.push_back(std::move(step));
  if (!steps.empty()) steps.front().needs = steps.back().finishes = tiles;
  return steps;
}

std::vector<Steps> reverse_steps(const Brief& brief, const std::deque<Link>& links,
                                 std::span<const Load> local) {
  std::vector<Steps> all;
  for (const Link& link : links) add_tiles(all.emplace_back(), link, Op::halo_reverse, true);
  all.push_back(additions(brief, links, local));
  return all;
}

}  // namespace

Script script_for(Op op, const Brief& brief, const std::deque<Link>& links,
                  std::span<const Piece> local) {
  Script script;
  for (Steps& steps : (op == Op::halo ? exchange_steps : reverse_steps)(
           brief, links, placed_loads(brief, local, op))) {
    if (!steps.empty()) script.emplace_back(std::move(steps), brief.device);
  }
  return script;
}

}  // namespace copse::halo
