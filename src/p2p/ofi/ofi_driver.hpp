#pragma once

#include <deque>
#include <vector>

#include "base/scratch.hpp"
#include "p2p/driver.hpp"
#include "p2p/ofi/port.hpp"

namespace copse::p2p::ofi {

// Messages between nodes. Frames are untagged and land in a ring of receives that is always
// posted; pieces are tagged with their tickets. So nothing waits in the provider's queue of
// unexpected messages, which on some providers blocks the connection and on others has no bound.
class OfiDriver final : public Driver {
 public:
  // All ranks of a job have one `job_key`. Frames without it are dropped.
  OfiDriver(Port port, std::uint64_t job_key);
  ~OfiDriver() override { port_.close_endpoint(); }

  Limits limits() const override;
  Posted send_frame(int peer, std::span<const Outgoing> packets) override;
  std::optional<std::uint32_t> expect_piece(const Piece& piece) override;
  void send_piece(const Piece& piece, std::uint32_t ticket) override;
  bool poll(Listener& listener) override;

 private:
  struct Frame;
  enum class Role : std::uint8_t { frame_out, frame_in, piece_out, piece_in };

  // Something posted to the provider.
  struct Operation {
    fi_context2 context{};  // first, so that a completion's context is also the operation
    Role role{};
    Frame* frame = nullptr;
    std::vector<Transfer*> owners;  // of the packets in an outgoing frame
    Piece piece;
    int peer = 0;
    std::uint32_t ticket = 0;
    std::byte* data = nullptr;
    Scratch staging;  // for a piece that is not contiguous
    Registration registration;
    bool is_complete = false;  // of an incoming frame
    std::size_t received_bytes = 0;
  };

  Operation& new_piece_operation(Role role, const Piece& piece, std::uint32_t ticket);
  void recycle(Operation& operation);
  bool post_frame_receive(Operation& operation);
  bool post_piece_send(Operation& operation);
  void complete(Operation& operation, std::size_t bytes, Listener& listener);
  void deliver_frames(Listener& listener);
  [[noreturn]] void throw_completion_error();
  std::uint64_t tag_of(std::uint32_t ticket) const;

  Port port_;
  std::uint64_t job_key_;
  Limits limits_;
  Scratch frames_;
  Registration frames_registration_;
  std::deque<Operation> operations_;  // a deque, so that they never move
  std::vector<Operation*> free_frames_;
  std::vector<int> flying_frames_;  // to each rank
  std::vector<Operation*> free_pieces_;
  std::vector<Operation*> ring_;  // incoming frames
  std::size_t frames_delivered_ = 0;
  std::size_t frames_posted_ = 0;
  std::vector<Operation*> unposted_pieces_;
  std::size_t expected_pieces_ = 0;
  std::uint32_t last_ticket_ = about_to_wrap;
};

}  // namespace copse::p2p::ofi
