#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/scratch.hpp"
#include "p2p/driver.hpp"
#include "p2p/ofi/port.hpp"

namespace copse::p2p::ofi {

// When memory is registered, where the provider needs that. All ranks of a job must agree.
enum class Pinning : std::uint8_t {
  on_demand,      // long pieces move straight between the program's buffers
  at_start_only,  // pieces are short, and all go through bounce buffers, so no limit is hit later
};

// Messages between nodes. Frames are untagged and land in a short ring of receives. Those that
// outrun the ring wait in the provider, until the next poll posts it again. Pieces are tagged with
// their receive ids, and are sent only once their receives are posted. So all that waits in the
// provider's queue of unexpected messages is short and soon taken, which matters because that queue
// blocks the connection on some providers and has no bound on others.
//
// Registering memory takes a system call and a command to the NIC, and no cache remembers it (see
// HookGuard). So short pieces are copied through bounce buffers, which are registered once.
class OfiDriver final : public Driver {
 public:
  // The most that the driver and the provider's queues pin at start-up.
  static constexpr std::size_t pinned_bytes = 12 * mib;

  // All ranks of a job have one `job_key`. Frames without it are dropped.
  OfiDriver(Port port, std::uint64_t job_key, Pinning pinning = Pinning::on_demand);
  ~OfiDriver() override { port_.close_endpoint(); }

  // Takes the addresses of all ranks. Call it before anything is sent.
  void set_addresses(std::span<const Port::Address> ranks) { port_.set_addresses(ranks); }

  Limits limits() const override;
  Posted send_frame(int peer, std::span<const Outgoing> packets) override;
  std::optional<std::uint32_t> expect_piece(const Piece& piece) override;
  void send_piece(const Piece& piece, std::uint32_t receive_id) override;
  bool poll(Listener& listener) override;

 private:
  enum class Role : std::uint8_t { frame_out, frame_in, piece_out, piece_in };
  // Where a piece's data is while it moves. Staging is for a piece that has no bounce buffer, and
  // is not contiguous or cannot be registered in place.
  enum class Memory : std::uint8_t { in_place, bounce_buffer, staging };

  // A send or a receive that is posted to the provider.
  struct Operation {
    fi_context2 context{};  // first, so that a completion's context is also the operation
    Role role{};
    std::byte* frame = nullptr;
    std::vector<Transfer*> owners;  // of the packets in an outgoing frame
    Piece piece;
    int peer = 0;
    std::uint32_t receive_id = 0;
    std::byte* data = nullptr;  // of a piece: null until it has been given memory
    Memory memory{};
    Scratch staging;
    Registration registration;  // of all but a bounce buffer
    bool is_complete = false;   // of an incoming frame
    std::size_t received_bytes = 0;
  };

  Operation& new_piece_operation(Role role, const Piece& piece, std::uint32_t receive_id);
  bool find_memory(Operation& operation);
  std::vector<std::byte*>& free_bounce_buffers(Role role);
  void* descriptor_of(const Operation& operation) const;
  void recycle(Operation& operation);
  bool post_frame_receive(Operation& operation);
  bool post_piece_send(Operation& operation);
  void complete(Operation& operation, std::size_t bytes, Listener& listener);
  void deliver_frames(Listener& listener);
  void handle_failed_operation(Listener& listener);
  std::uint64_t tag_of(std::uint32_t receive_id) const;

  Port port_;
  std::uint64_t job_key_;
  Pinning pinning_;
  std::size_t frame_bytes_;
  Limits limits_;
  Scratch buffers_;  // the frames, and then the bounce buffers
  Registration buffers_registration_;
  std::vector<std::byte*> free_bounce_out_;
  std::vector<std::byte*> free_bounce_in_;
  std::deque<Operation> operations_;  // a deque, so that they never move
  std::vector<Operation*> free_frames_;
  std::unordered_map<int, int> frames_in_flight_;  // to each rank that has been sent any
  std::vector<Operation*> free_pieces_;
  std::vector<Operation*> ring_;  // incoming frames
  std::size_t frames_delivered_ = 0;
  std::size_t frames_posted_ = 0;
  std::vector<Operation*> unposted_pieces_;
  std::size_t expected_pieces_ = 0;
  std::uint32_t last_receive_id_ = about_to_wrap;
};

}  // namespace copse::p2p::ofi
