#include "halo/script.hpp"

#include <map>
#include <utility>

namespace copse::halo {
namespace {

using StepList = std::vector<Step>;

void add_moves(Step& step, const TilePieces& pieces) {
  for (const Piece& piece : pieces) step.moves.push_back(piece.move);
}

// Adds the nth tile that this rank fills, or empties, to the nth step.
void add_tiles(StepList& steps, const Link& link, Op op, bool fills) {
  for (const TileWork& work : link.tile_work()) {
    if (work.is_filled_in(op) != fills) continue;
    if (work.number == std::ssize(steps)) steps.emplace_back();
    Step& step = steps[work.number];
    step.needs.push_back(work.tile.get());
    step.finishes.push_back(work.tile.get());
    step.packs_for_core = fills && link.has_shared_buffers();
    add_moves(step, work.pieces_in(op));
  }
}

std::vector<TilePieces> placed_tiles(const PlanArgs& args, std::span<const Piece> local, Op op) {
  std::vector<TilePieces> tiles =
      cut_into_tiles(local, HaloRoute::local, args.device != nullptr, args.element_bytes);
  for (TilePieces& pieces : tiles) {
    for (Piece& piece : pieces) {
      const std::byte* const start = args.starts[piece.array];
      const datav::Move move = op == Op::halo ? piece.move : piece.move.reversed();
      piece.move = move.between(move.from.placed_at(start), move.to.placed_at(start));
    }
  }
  return tiles;
}

// A GPU's tiles are always free to be filled in an exchange, so one kernel packs for all links.
std::vector<StepList> exchange_steps(const PlanArgs& args, const std::deque<Link>& links,
                                     std::span<const TilePieces> local) {
  std::vector<StepList> all;
  StepList own(local.size());
  for (std::size_t i = 0; i < local.size(); ++i) add_moves(own[i], local[i]);
  for (const Link& link : links)
    add_tiles(args.device != nullptr ? own : all.emplace_back(), link, Op::halo, true);
  all.push_back(std::move(own));
  for (const Link& link : links) add_tiles(all.emplace_back(), link, Op::halo, false);
  return all;
}

// A cell may be in several halos. Their values are added in order of direction, once all are there,
// so that neither the routes nor the order of arrival change a bit of the sum.
StepList additions(const PlanArgs& args, const std::deque<Link>& links,
                   std::span<const TilePieces> local) {
  std::map<std::pair<int, std::size_t>, Step> by_direction;
  const auto add = [&](const TilePieces& pieces) {
    for (const Piece& piece : pieces) {
      Step& step = by_direction[{piece.direction, piece.array}];
      step.moves.push_back(piece.move);
      step.sum = args.sums[piece.array];
    }
  };
  std::vector<Tile*> tiles;
  for (const Link& link : links) {
    for (const TileWork& work : link.tile_work()) {
      if (!work.is_own) continue;
      add(work.backwards);
      tiles.push_back(work.tile.get());
    }
  }
  for (const TilePieces& pieces : local) add(pieces);
  StepList steps;
  steps.reserve(by_direction.size());
  for (auto& [key, step] : by_direction) steps.push_back(std::move(step));
  if (!steps.empty()) steps.front().needs = steps.back().finishes = tiles;
  return steps;
}

std::vector<StepList> reverse_steps(const PlanArgs& args, const std::deque<Link>& links,
                                    std::span<const TilePieces> local) {
  std::vector<StepList> all;
  for (const Link& link : links) add_tiles(all.emplace_back(), link, Op::halo_reverse, true);
  all.push_back(additions(args, links, local));
  return all;
}

}  // namespace

Script script_for(Op op, const PlanArgs& args, const std::deque<Link>& links,
                  std::span<const Piece> local) {
  Script script;
  for (StepList& steps : (op == Op::halo ? exchange_steps : reverse_steps)(
           args, links, placed_tiles(args, local, op))) {
    if (!steps.empty()) script.emplace_back(std::move(steps), args.device);
  }
  return script;
}

}  // namespace copse::halo
