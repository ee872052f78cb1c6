#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "base/scratch.hpp"
#include "gpu/buffer.hpp"
#include "halo/brief.hpp"
#include "halo/routes.hpp"
#include "halo/shared_heap.hpp"
#include "halo/tile.hpp"

namespace copse::halo {

// A tile, and what it carries.
struct Cargo {
  std::unique_ptr<Tile> tile{};
  bool is_own = false;  // it has this rank's cells, and not its halo
  int number = 0;       // among those of the link that are so
  // What this rank copies or adds in an exchange, and in a reverse one. It is nothing where the
  // peer or the endpoint reaches into this rank's array.
  Load forwards{};
  Load backwards{};

  const Load& load_in(Op op) const { return op == Op::halo ? forwards : backwards; }
  bool is_filled_in(Op op) const { return is_own == (op == Op::halo); }
};

// The way to one other rank, with the memory that it needs.
class Link : Immovable {
 public:
  // Collective. A route that either end cannot open becomes `packed`.
  static std::deque<Link> connect(Parley& parley, const Brief& brief, std::vector<Border> borders);

  Link(const Parley& parley, const Brief& brief, Border border, const Pairing& pairing);

  HaloNeighbor neighbor() const {
    return {border_.peer, route_, bytes_of(border_.own), bytes_of(border_.halo)};
  }
  bool has_shared_buffers() const {
    return route_ == HaloRoute::direct || route_ == HaloRoute::buffered;
  }
  const std::vector<Cargo>& cargoes() const { return cargoes_; }

 private:
  struct Offer {
    bool is_made = false;
    p2p::SharedFile::Address file{};  // from the lower rank
    gpu::Handle buffer{};
  };

  // The tiles that one of the two ranks owns. The lower rank's lane comes first.
  struct Lane {
    bool is_own = false;
    std::vector<Load> loads{};
    std::size_t bytes = 0;
    std::byte* buffer = nullptr;
  };

  bool is_lower() const { return rank_ < border_.peer; }
  bool takes_turns() const { return route_ != HaloRoute::gathered && route_ != HaloRoute::packed; }
  std::size_t turns_bytes() const;
  void take(HaloRoute route);

  // The steps of connect(), in order.
  Offer offer(const Brief& brief);
  bool accept(const Brief& brief, const Offer& theirs, std::span<const SharedPlace> their_arrays);
  void settle(const Parley& parley, const Brief& brief, bool is_open);

  void provide_buffers(const Brief& brief);
  void add_cargoes(const Parley& parley, const Brief& brief, const Lane& lane);
  void add_piece(Cargo& cargo, const Piece& piece, const std::byte* array,
                 const std::byte* buffer) const;
  std::unique_ptr<Tile> tile_for(const Parley& parley, const Cargo& cargo, const datav::View& cells,
                                 const datav::View& buffer) const;

  int rank_;
  Border border_;
  Pairing pairing_;
  std::vector<std::size_t> element_bytes_;
  HaloRoute route_{};
  std::array<Lane, 2> lanes_;

  p2p::SharedFile file_;  // until the peer has it too
  Mapping shared_;        // the tiles' turns, and then any buffers
  std::vector<Mapping> peers_files_;
  std::vector<std::byte*> peers_arrays_;
  gpu::Buffer gpu_buffer_;
  Scratch host_buffer_;
  std::deque<datav::Element> layouts_;  // of gathered messages
  std::vector<Cargo> cargoes_;
};

}  // namespace copse::halo
