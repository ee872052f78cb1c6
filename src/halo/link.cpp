#include "halo/link.hpp"

#include <algorithm>
#include <utility>

namespace copse::halo {
namespace {

using datav::Move;
using node::SharedPlace;

// In a buffer, each piece is aligned for the widest accesses, and each tile has its own cache
// lines.
std::size_t aligned(std::size_t bytes) {
  return divide_up(bytes, gpu::widest_unit_bytes) * gpu::widest_unit_bytes;
}

std::size_t room_for(const TilePieces& pieces) {
  std::size_t bytes = 0;
  for (const Piece& piece : pieces) bytes += aligned(piece.move.bytes());
  return divide_up(bytes, false_sharing_bytes) * false_sharing_bytes;
}

// Where each array lies in the shared heap. Empty unless all of them do.
std::vector<SharedPlace> shared_places(const PlanArgs& args) {
  std::vector<SharedPlace> places;
  for (std::size_t i = 0; i < args.starts.size(); ++i) {
    const auto place =
        node::SharedHeap::instance().find(args.starts[i], args.elements * args.element_bytes[i]);
    if (!place) return {};
    places.push_back(*place);
  }
  return places;
}

}  // namespace

std::deque<Link> Link::connect(SetupComm& setup, const PlanArgs& args,
                               std::vector<Border> borders) {
  const std::size_t count = borders.size();
  std::vector<int> peers(count);
  std::ranges::transform(borders, peers.begin(), &Border::peer);

  std::vector<SharedPlace> places = shared_places(args);
  MemoryKind memory_kind = places.empty() ? MemoryKind::ordinary : MemoryKind::shared;
  if (args.device != nullptr) memory_kind = MemoryKind::gpu;
  const std::vector<MemoryKind> memory_kinds =
      setup.sendrecv(peers, std::vector(count, memory_kind));
  places.resize(args.starts.size());
  std::vector<std::vector<SharedPlace>> their_places(count);
  for (const SharedPlace& place : places) {
    const std::vector<SharedPlace> theirs = setup.sendrecv(peers, std::vector(count, place));
    for (std::size_t i = 0; i < count; ++i) their_places[i].push_back(theirs[i]);
  }

  const Nodes& nodes = setup.group().nodes();
  std::deque<Link> links;
  std::vector<Handles> handles;
  for (std::size_t i = 0; i < count; ++i) {
    const Pairing pairing{nodes.node_of(peers[i]) == nodes.node_of(setup.group().rank()),
                          memory_kind, memory_kinds[i],
                          setup.runtime().router()->kernel_copy_pays()};
    handles.push_back(links.emplace_back(setup, args, std::move(borders[i]), pairing)
                          .export_handles(setup, args));
  }
  const std::vector<Handles> their_handles = setup.sendrecv(peers, handles);
  std::vector<char> opened(count);
  for (std::size_t i = 0; i < count; ++i)
    opened[i] =
        handles[i].is_valid && links[i].open_handles(setup, args, their_handles[i], their_places[i])
            ? 1
            : 0;
  const std::vector<char> they_opened = setup.sendrecv(peers, opened);
  setup.bootstrap().together([&] {
    for (std::size_t i = 0; i < count; ++i)
      links[i].finish_setup(setup, args, opened[i] != 0 && they_opened[i] != 0);
  });
  return links;
}

Link::Link(const SetupComm& setup, const PlanArgs& args, Border border, const Pairing& pairing)
    : rank_(setup.group().rank()),
      border_(std::move(border)),
      pairing_(pairing),
      element_bytes_(args.element_bytes) {
  set_route(choose_route(border_, pairing, args.options.route));
}

void Link::set_route(HaloRoute route) {
  route_ = route;
  tile_sets_ = {TileSet{is_lower()}, TileSet{!is_lower()}};
  for (TileSet& set : tile_sets_) {
    set.tiles = cut_into_tiles(set.is_own ? border_.own : border_.halo, route, pairing_.has_gpu(),
                               element_bytes_);
    // A gathered message needs a buffer only where it is to be added.
    if (route == HaloRoute::gathered && !set.is_own) continue;
    for (const TilePieces& pieces : set.tiles) set.bytes += room_for(pieces);
  }
}

std::size_t Link::counters_bytes() const {
  return (tile_sets_[0].tiles.size() + tile_sets_[1].tiles.size()) * false_sharing_bytes;
}

Link::Handles Link::export_handles(const SetupComm& setup, const PlanArgs& args) try {
  Handles made{true};
  if (uses_shared_tiles() && is_lower()) {
    const std::size_t bytes =
        counters_bytes() + (has_shared_buffers() ? tile_sets_[0].bytes + tile_sets_[1].bytes : 0);
    shared_ = std::make_unique<node::SharedBlock>(setup.runtime().router()->directory(), bytes,
                                                  counters_bytes());
    made.block = shared_->block();
  }
  if (route_ == HaloRoute::ipc) {
    TileSet& own = tile_sets_[is_lower() ? 0 : 1];
    gpu_buffer_ = gpu::take_buffer(*args.device, gpu::Memory::shareable, own.bytes);
    own.buffer = gpu_buffer_.get();
    made.buffer = args.device->share(own.buffer);
  }
  return made;
} catch (const Error&) {
  return {};
}

bool Link::open_handles(const SetupComm& setup, const PlanArgs& args, const Handles& theirs,
                        std::span<const SharedPlace> their_arrays) try {
  if (!theirs.is_valid) return false;
  const p2p::Placement& placement = setup.runtime().placement();
  const int peer = setup.group().members()[border_.peer];
  if (uses_shared_tiles() && !is_lower()) {
    shared_ = std::make_unique<node::SharedBlock>(setup.runtime().router()->directory(),
                                                  placement.place_of(peer), theirs.block);
  }
  if (route_ == HaloRoute::direct) {
    for (const SharedPlace& place : their_arrays) {
      const Mapping& file = peers_files_.emplace_back(
          node::SharedFile::map(peer, placement.info_of(peer).process, place.file));
      file.leave_out_of_core_dumps();
      peers_arrays_.push_back(file.data() + place.offset_bytes);
    }
  }
  if (route_ != HaloRoute::ipc) return true;
  return (tile_sets_[is_lower() ? 1 : 0].buffer = gpu::open_buffer(*args.device, theirs.buffer)) !=
         nullptr;
} catch (const Error&) {
  return false;
}

void Link::finish_setup(const SetupComm& setup, const PlanArgs& args, bool is_open) {
  if (!is_open) set_route(HaloRoute::packed);
  provide_buffers(args);
  for (const TileSet& set : tile_sets_) add_tile_work(setup, args, set);
}

void Link::provide_buffers(const PlanArgs& args) {
  if (route_ == HaloRoute::ipc) return;
  const std::size_t bytes = tile_sets_[0].bytes + tile_sets_[1].bytes;
  if (has_shared_buffers()) {
    tile_sets_[0].buffer = shared_->data() + counters_bytes();
  } else if (args.device != nullptr) {
    gpu_buffer_ = gpu::take_buffer(*args.device, gpu::Memory::pinned, bytes);
    tile_sets_[0].buffer = gpu_buffer_.get();
  } else {
    tile_sets_[0].buffer = host_buffer_.reserve(bytes);
    std::fill_n(tile_sets_[0].buffer, bytes, std::byte{});  // the padding is sent too
  }
  tile_sets_[1].buffer = tile_sets_[0].buffer + tile_sets_[0].bytes;
}

void Link::add_tile_work(const SetupComm& setup, const PlanArgs& args, const TileSet& set) {
  const std::byte* tile_start = set.buffer;
  for (int number = 0; const TilePieces& pieces : set.tiles) {
    TileWork work{.is_own = set.is_own, .number = number++};
    std::size_t bytes = 0;
    for (const Piece& piece : pieces) {
      bytes = aligned(bytes);
      add_piece(work, piece, args.starts[piece.array],
                datav::displace(tile_start, static_cast<std::ptrdiff_t>(bytes)));
      bytes += piece.move.bytes();
    }
    datav::View cells;
    if (route_ == HaloRoute::gathered) {
      const Move& face = pieces.front().move;
      const Move::Side side =
          (set.is_own ? face.from : face.to).placed_at(args.starts[pieces.front().array]);
      cells = {side.data(), layouts_.emplace_back(datav::Element{face.layout_of(side)}), 1};
    }
    work.tile = tile_for(setup, work, cells, {tile_start, bytes});
    tile_work_.push_back(std::move(work));
    tile_start = datav::displace(tile_start, static_cast<std::ptrdiff_t>(room_for(pieces)));
  }
}

// On the direct route, the reverse exchange still goes through the buffers. An owner adds only once
// all its neighbours' data is there, and reading in place would make each wait for the others.
void Link::add_piece(TileWork& work, const Piece& piece, const std::byte* array,
                     const std::byte* buffer) const {
  const Move& move = piece.move;
  const Move::Side cells = (work.is_own ? move.from : move.to).placed_at(array);
  const Move::Side packed = move.packed_at(buffer);
  const auto add = [&](TilePieces& pieces, const Move::Side& from, const Move::Side& to) {
    pieces.emplace_back(piece).move = move.between(from, to);
  };
  const bool is_direct = route_ == HaloRoute::direct;
  const bool is_gathered = route_ == HaloRoute::gathered;
  if (work.is_own) {
    if (!is_direct && !is_gathered) add(work.forwards, cells, packed);
    add(work.backwards, packed, cells);
  } else if (!is_gathered) {
    add(work.forwards, is_direct ? move.from.placed_at(peers_arrays_[piece.array]) : packed, cells);
    add(work.backwards, cells, packed);
  }
}

std::unique_ptr<Tile> Link::tile_for(const SetupComm& setup, const TileWork& work,
                                     const datav::View& cells, const datav::View& buffer) const {
  p2p::Router& router = *setup.runtime().router();
  const int peer = setup.group().members()[border_.peer];
  if (uses_shared_tiles()) {
    auto& counter = *reinterpret_cast<SharedTile::Counter*>(
        shared_->data() + tile_work_.size() * false_sharing_bytes);
    return std::make_unique<SharedTile>(counter, border_.peer, router.doorbell_of(peer),
                                        route_ != HaloRoute::buffered);
  }
  const MessageTile::Address address{peer, setup.context(), work.number};
  if (route_ == HaloRoute::packed)
    return std::make_unique<MessageTile>(router.endpoint(), address, buffer, buffer);
  return std::make_unique<MessageTile>(router.endpoint(), address, cells,
                                       work.is_own ? buffer : cells);
}

}  // namespace copse::halo
