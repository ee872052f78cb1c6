#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "base/scratch.hpp"
#include "gpu/buffer.hpp"
#include "halo/plan_args.hpp"
#include "halo/routes.hpp"
#include "halo/tile.hpp"
#include "node/shared_block.hpp"
#include "node/shared_heap.hpp"

namespace copse::halo {

// A tile, and the copies that this rank makes to fill it or to empty it.
struct TileWork {
  std::unique_ptr<Tile> tile{};
  bool is_own = false;  // the tile holds cells that this rank owns, and not its halo
  int number = 0;       // among the link's tiles with the same `is_own`
  // What this rank copies or adds in an exchange, and in a reverse exchange. A list is empty if the
  // peer or the endpoint accesses this rank's array directly.
  TilePieces forwards{};
  TilePieces backwards{};

  const TilePieces& pieces_in(Op op) const { return op == Op::halo ? forwards : backwards; }
  bool is_filled_in(Op op) const { return is_own == (op == Op::halo); }
};

// The connection to one neighbour: its route, its tiles and their buffers.
class Link : Immovable {
 public:
  // Collective. Makes a link for each border. A route that either end cannot open becomes `packed`.
  static std::deque<Link> connect(SetupComm& setup, const PlanArgs& args,
                                  std::vector<Border> borders);

  Link(const SetupComm& setup, const PlanArgs& args, Border border, const Pairing& pairing);

  HaloNeighbor neighbor() const {
    return {border_.peer, route_, bytes_of(border_.own), bytes_of(border_.halo)};
  }
  bool has_shared_buffers() const {
    return route_ == HaloRoute::direct || route_ == HaloRoute::buffered;
  }
  const std::vector<TileWork>& tile_work() const { return tile_work_; }

 private:
  struct Handles {
    bool is_valid = false;
    node::Block block{};  // from the lower rank
    gpu::Handle buffer{};
  };

  // The tiles whose cells one of the two ranks owns. The lower rank's set comes first.
  struct TileSet {
    bool is_own = false;
    std::vector<TilePieces> tiles{};
    std::size_t bytes = 0;
    std::byte* buffer = nullptr;
  };

  bool is_lower() const { return rank_ < border_.peer; }
  bool uses_shared_tiles() const {
    return route_ != HaloRoute::gathered && route_ != HaloRoute::packed;
  }
  std::size_t counters_bytes() const;
  void set_route(HaloRoute route);

  // The steps of connect(), in order.
  Handles export_handles(const SetupComm& setup, const PlanArgs& args);
  bool open_handles(const SetupComm& setup, const PlanArgs& args, const Handles& theirs,
                    std::span<const node::SharedPlace> their_arrays);
  void finish_setup(const SetupComm& setup, const PlanArgs& args, bool is_open);

  void provide_buffers(const PlanArgs& args);
  void add_tile_work(const SetupComm& setup, const PlanArgs& args, const TileSet& set);
  void add_piece(TileWork& work, const Piece& piece, const std::byte* array,
                 const std::byte* buffer) const;
  std::unique_ptr<Tile> tile_for(const SetupComm& setup, const TileWork& work,
                                 const datav::View& cells, const datav::View& buffer) const;

  int rank_;
  Border border_;
  Pairing pairing_;
  std::vector<std::size_t> element_bytes_;
  HaloRoute route_{};
  std::array<TileSet, 2> tile_sets_;

  std::unique_ptr<node::SharedBlock> shared_;  // the tiles' counters, and then any buffers
  std::vector<Mapping> peers_files_;
  std::vector<std::byte*> peers_arrays_;
  gpu::Buffer gpu_buffer_;
  Scratch host_buffer_;
  std::deque<datav::Element> layouts_;  // of gathered messages
  std::vector<TileWork> tile_work_;
};

}  // namespace copse::halo
