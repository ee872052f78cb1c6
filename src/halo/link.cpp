#include "halo/link.hpp"

#include <algorithm>
#include <utility>

namespace copse::halo {
namespace {

using datav::Move;

// In a buffer, each piece is aligned for the widest accesses, and each tile has its own cache
// lines.
std::size_t aligned(std::size_t bytes) {
  return divide_up(bytes, gpu::widest_unit_bytes) * gpu::widest_unit_bytes;
}

std::size_t room_for(const Load& load) {
  std::size_t bytes = 0;
  for (const Piece& piece : load) bytes += aligned(piece.move.bytes());
  return divide_up(bytes, false_sharing_bytes) * false_sharing_bytes;
}

// Empty unless all are shared.
std::vector<SharedPlace> shared_places(const Brief& brief) {
  std::vector<SharedPlace> places;
  for (std::size_t i = 0; i < brief.starts.size(); ++i) {
    const auto place = find_shared(brief.starts[i], brief.elements * brief.element_bytes[i]);
    if (!place) return {};
    places.push_back(*place);
  }
  return places;
}

}  // namespace

std::deque<Link> Link::connect(Parley& parley, const Brief& brief, std::vector<Border> borders) {
  const std::size_t count = borders.size();
  std::vector<int> peers(count);
  std::ranges::transform(borders, peers.begin(), &Border::peer);

  std::vector<SharedPlace> places = shared_places(brief);
  Housing housing = places.empty() ? Housing::ordinary : Housing::shared;
  if (brief.device != nullptr) housing = Housing::gpu;
  const std::vector<Housing> housings = parley.trade(peers, std::vector(count, housing));
  places.resize(brief.starts.size());
  std::vector<std::vector<SharedPlace>> their_places(count);
  for (const SharedPlace& place : places) {
    const std::vector<SharedPlace> theirs = parley.trade(peers, std::vector(count, place));
    for (std::size_t i = 0; i < count; ++i) their_places[i].push_back(theirs[i]);
  }

  const Nodes& nodes = parley.group().nodes();
  std::deque<Link> links;
  std::vector<Offer> offers;
  for (std::size_t i = 0; i < count; ++i) {
    const Pairing pairing{nodes.node_of(peers[i]) == nodes.node_of(parley.group().rank()), housing,
                          housings[i]};
    offers.push_back(
        links.emplace_back(parley, brief, std::move(borders[i]), pairing).offer(brief));
  }
  const std::vector<Offer> their_offers = parley.trade(peers, offers);
  std::vector<char> opened(count);
  for (std::size_t i = 0; i < count; ++i)
    opened[i] =
        offers[i].is_made && links[i].accept(brief, their_offers[i], their_places[i]) ? 1 : 0;
  const std::vector<char> they_opened = parley.trade(peers, opened);
  parley.all().together([&] {
    for (std::size_t i = 0; i < count; ++i)
      links[i].settle(parley, brief, opened[i] != 0 && they_opened[i] != 0);
  });
  return links;
}

Link::Link(const Parley& parley, const Brief& brief, Border border, const Pairing& pairing)
    : rank_(parley.group().rank()),
      border_(std::move(border)),
      pairing_(pairing),
      element_bytes_(brief.element_bytes) {
  take(choose_route(border_, pairing, brief.options.route));
}

void Link::take(HaloRoute route) {
  route_ = route;
  lanes_ = {Lane{is_lower()}, Lane{!is_lower()}};
  for (Lane& lane : lanes_) {
    lane.loads = cut_into_loads(lane.is_own ? border_.own : border_.halo, route, pairing_.has_gpu(),
                                element_bytes_);
    // A gathered message needs a buffer only where it is to be added.
    if (route == HaloRoute::gathered && !lane.is_own) continue;
    for (const Load& load : lane.loads) lane.bytes += room_for(load);
  }
}

std::size_t Link::turns_bytes() const {
  return (lanes_[0].loads.size() + lanes_[1].loads.size()) * false_sharing_bytes;
}

Link::Offer Link::offer(const Brief& brief) try {
  Offer made{true};
  if (takes_turns() && is_lower()) {
    const std::size_t bytes =
        turns_bytes() + (has_shared_buffers() ? lanes_[0].bytes + lanes_[1].bytes : 0);
    file_ = p2p::SharedFile(bytes, bytes);
    shared_ = file_.map();
    made.file = file_.address();
  }
  if (route_ == HaloRoute::ipc) {
    Lane& own = lanes_[is_lower() ? 0 : 1];
    gpu_buffer_ = gpu::take_buffer(*brief.device, gpu::Memory::shareable, own.bytes);
    own.buffer = gpu_buffer_.get();
    made.buffer = brief.device->share(own.buffer);
  }
  return made;
} catch (const Error&) {
  return {};
}

bool Link::accept(const Brief& brief, const Offer& theirs,
                  std::span<const SharedPlace> their_arrays) try {
  if (!theirs.is_made) return false;
  if (takes_turns() && !is_lower()) shared_ = p2p::SharedFile::map(border_.peer, theirs.file);
  if (route_ == HaloRoute::direct) {
    for (const SharedPlace& place : their_arrays) {
      const Mapping& file =
          peers_files_.emplace_back(p2p::SharedFile::map(border_.peer, place.file));
      peers_arrays_.push_back(file.data() + place.offset_bytes);
    }
  }
  if (route_ != HaloRoute::ipc) return true;
  return (lanes_[is_lower() ? 1 : 0].buffer = gpu::open_buffer(*brief.device, theirs.buffer)) !=
         nullptr;
} catch (const Error&) {
  return false;
}

void Link::settle(const Parley& parley, const Brief& brief, bool is_open) {
  file_ = {};
  if (!is_open) take(HaloRoute::packed);
  provide_buffers(brief);
  for (const Lane& lane : lanes_) add_cargoes(parley, brief, lane);
}

void Link::provide_buffers(const Brief& brief) {
  if (route_ == HaloRoute::ipc) return;
  const std::size_t bytes = lanes_[0].bytes + lanes_[1].bytes;
  if (has_shared_buffers()) {
    lanes_[0].buffer = shared_.data() + turns_bytes();
  } else if (brief.device != nullptr) {
    gpu_buffer_ = gpu::take_buffer(*brief.device, gpu::Memory::pinned, bytes);
    lanes_[0].buffer = gpu_buffer_.get();
  } else {
    lanes_[0].buffer = host_buffer_.reserve(bytes);
    std::fill_n(lanes_[0].buffer, bytes, std::byte{});  // the padding is sent too
  }
  lanes_[1].buffer = lanes_[0].buffer + lanes_[0].bytes;
}

void Link::add_cargoes(const Parley& parley, const Brief& brief, const Lane& lane) {
  const std::byte* tile_start = lane.buffer;
  for (int number = 0; const Load& load : lane.loads) {
    Cargo cargo{.is_own = lane.is_own, .number = number++};
    std::size_t bytes = 0;
    for (const Piece& piece : load) {
      bytes = aligned(bytes);
      add_piece(cargo, piece, brief.starts[piece.array],
                datav::displace(tile_start, static_cast<std::ptrdiff_t>(bytes)));
      bytes += piece.move.bytes();
    }
    datav::View cells;
    if (route_ == HaloRoute::gathered) {
      const Move& face = load.front().move;
      const Move::Side side =
          (lane.is_own ? face.from : face.to).placed_at(brief.starts[load.front().array]);
      cells = {side.data(), layouts_.emplace_back(datav::Element{face.layout_of(side)}), 1};
    }
    cargo.tile = tile_for(parley, cargo, cells, {tile_start, bytes});
    cargoes_.push_back(std::move(cargo));
    tile_start = datav::displace(tile_start, static_cast<std::ptrdiff_t>(room_for(load)));
  }
}

// A direct route's reverse goes through the buffers. An owner adds only once all its neighbours
// have come, and none of them is to wait for the others.
void Link::add_piece(Cargo& cargo, const Piece& piece, const std::byte* array,
                     const std::byte* buffer) const {
  const Move& move = piece.move;
  const Move::Side cells = (cargo.is_own ? move.from : move.to).placed_at(array);
  const Move::Side packed = move.packed_at(buffer);
  const auto add = [&](Load& load, const Move::Side& from, const Move::Side& to) {
    load.emplace_back(piece).move = move.between(from, to);
  };
  const bool is_direct = route_ == HaloRoute::direct;
  const bool is_gathered = route_ == HaloRoute::gathered;
  if (cargo.is_own) {
    if (!is_direct && !is_gathered) add(cargo.forwards, cells, packed);
    add(cargo.backwards, packed, cells);
  } else if (!is_gathered) {
    add(cargo.forwards, is_direct ? move.from.placed_at(peers_arrays_[piece.array]) : packed,
        cells);
    add(cargo.backwards, cells, packed);
  }
}

std::unique_ptr<Tile> Link::tile_for(const Parley& parley, const Cargo& cargo,
                                     const datav::View& cells, const datav::View& buffer) const {
  p2p::Router& router = *parley.runtime().router();
  const int peer = parley.group().members()[border_.peer];
  if (takes_turns()) {
    auto& turn = *reinterpret_cast<SharedTile::Turn*>(shared_.data() +
                                                      cargoes_.size() * false_sharing_bytes);
    return std::make_unique<SharedTile>(turn, border_.peer, router.doorbell_of(peer),
                                        route_ != HaloRoute::buffered);
  }
  const MessageTile::Address address{peer, parley.context(), cargo.number};
  if (route_ == HaloRoute::packed)
    return std::make_unique<MessageTile>(router.endpoint(), address, buffer, buffer);
  return std::make_unique<MessageTile>(router.endpoint(), address, cells,
                                       cargo.is_own ? buffer : cells);
}

}  // namespace copse::halo
