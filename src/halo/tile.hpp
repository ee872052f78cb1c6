#pragma once

#include <atomic>
#include <cstdint>

#include "copse/op.hpp"
#include "p2p/endpoint.hpp"

namespace copse::halo {

// The part of a border that two ranks hand over at once. In each replay one of them fills it, and
// the other then empties it. None of its functions waits.
class Tile : Immovable {
 public:
  virtual ~Tile() = default;

  // Replays of both kinds are counted together, from 0.
  virtual void begin(std::uint64_t replay, Op op, bool fills) = 0;
  // Whether this rank may fill it, or empty it.
  virtual bool is_ready() = 0;
  // This rank has done so.
  virtual void pass_on() = 0;
  // After that: whether the peer needs no more from this rank.
  virtual bool is_settled() = 0;
  // For good.
  virtual void abandon(const Error& cause) = 0;
};

// One whose data both ranks can reach. They take turns by a word in shared memory, which counts
// the fillings and the emptyings. So a rank can be one replay ahead of its neighbour, and no more.
class SharedTile final : public Tile {
 public:
  using Turn = std::atomic<std::uint64_t>;

  // An exchange `lends` if its data stays in the owner's memory, until it has been read.
  SharedTile(Turn& turn, int peer, Doorbell& peers_doorbell, bool lends)
      : turn_(turn), peer_(peer), peers_doorbell_(peers_doorbell), lends_(lends) {}

  void begin(std::uint64_t replay, Op op, bool fills) override;
  bool is_ready() override;
  void pass_on() override;
  bool is_settled() override;
  void abandon(const Error& cause) override;

 private:
  [[noreturn]] void fail_on(std::uint64_t turn) const;

  Turn& turn_;  // each step releases the data, or the room for it, and each look acquires that
  int peer_;
  Doorbell& peers_doorbell_;
  bool lends_;
  bool awaits_reader_ = false;
  std::uint64_t own_turn_ = 0;
};

// One that travels as a message.
class MessageTile final : public Tile {
 public:
  struct Address {
    int peer;  // a rank of the job
    std::uint64_t context;
    int number;  // among the tiles that one of the two owns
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
