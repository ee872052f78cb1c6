#pragma once

#include <atomic>
#include <cstdint>

#include "copse/op.hpp"
#include "p2p/endpoint.hpp"

namespace copse::halo {

// The part of a border that two ranks hand over at once. In each replay one rank fills the tile,
// and the other then empties it. No function of a tile waits.
class Tile : Immovable {
 public:
  virtual ~Tile() = default;

  // `replay` counts exchanges and reverse exchanges together, from 0.
  virtual void begin(std::uint64_t replay, Op op, bool fills) = 0;
  // Whether this rank may now fill the tile, or empty it.
  virtual bool is_ready() = 0;
  // Hands the tile to the peer, once this rank has filled it or emptied it.
  virtual void pass_on() = 0;
  // After pass_on(): whether the peer needs no more from this rank in this replay.
  virtual bool is_settled() = 0;
  // Gives the tile up after an error. It cannot be used again.
  virtual void abandon(const Error& cause) = 0;
};

// A tile whose data both ranks can reach. They synchronize through a counter in shared memory: in
// replay r, the tile may be filled at 2r and emptied at 2r + 1. A rank can therefore be at most one
// replay ahead of its neighbour.
class SharedTile final : public Tile {
 public:
  using Counter = std::atomic<std::uint64_t>;

  // With `lends`, the peer reads an exchange's data from the owner's memory, so the owner's tile is
  // not settled until the peer has read it.
  SharedTile(Counter& counter, int peer, Doorbell& peers_doorbell, bool lends)
      : counter_(counter), peer_(peer), peers_doorbell_(peers_doorbell), lends_(lends) {}

  void begin(std::uint64_t replay, Op op, bool fills) override;
  bool is_ready() override;
  void pass_on() override;
  bool is_settled() override;
  void abandon(const Error& cause) override;

 private:
  [[noreturn]] void fail_on(std::uint64_t count) const;

  // pass_on() releases the data or the emptied buffer, and the peer's loads acquire it.
  Counter& counter_;
  int peer_;
  Doorbell& peers_doorbell_;
  bool lends_;
  bool awaits_reader_ = false;
  std::uint64_t ready_count_ = 0;
};

// A tile that travels as a message.
class MessageTile final : public Tile {
 public:
  struct Address {
    int peer;  // a rank of the job
    std::uint64_t context;
    int number;  // among the tiles whose cells the same rank owns
  };

  // The views are what is sent or received in an exchange, and in a reverse one.
  MessageTile(p2p::Endpoint& endpoint, Address address, datav::View forwards, datav::View backwards)
      : endpoint_(endpoint), address_(address), forwards_(forwards), backwards_(backwards) {}

  void begin(std::uint64_t replay, Op op, bool fills) override;
  bool is_ready() override { return is_settled(); }
  void pass_on() override;
  bool is_settled() override;
  void abandon(const Error& cause) override;

 private:
  p2p::Endpoint& endpoint_;
  Address address_;
  datav::View forwards_;
  datav::View backwards_;
  bool fills_ = false;
  p2p::Transfer transfer_;
};

}  // namespace copse::halo
