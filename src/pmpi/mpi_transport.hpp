#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/free_lists.hpp"
#include "base/scratch.hpp"
#include "base/spin_lock.hpp"
#include "p2p/match_table.hpp"
#include "p2p/transport.hpp"

namespace copse::pmpi {

struct FrameHeader {
  // NOLINTNEXTLINE(performance-enum-size): a header is sent whole, and so has no padding
  enum class Kind : std::uint32_t {
    credit,
    alert,
    withdrawal,  // the sender has failed, so its long messages must not be read any more
    inline_data,
    long_data,
  };

  Kind kind = Kind::credit;
  std::uint32_t freed_eager_tags = 0;  // a bit for each that the frame's receiver may use again
  std::uint64_t context = 0;
  std::uint64_t label = 0;
  std::uint64_t bytes = 0;  // of the whole message, or of the credit that is given back
  std::uint32_t signature = 0;
  std::int32_t data_tag = 0;  // of a long one
};

// copse's messages between nodes, over the MPI's point-to-point calls on a private communicator.
//
// copse's tags have 128 bits and the MPI's may have 15, so copse matches messages itself. Each is
// announced by a frame, and all frames have one tag of the MPI's. A short message is in its frame,
// if its sender has credit. Any other, called long here, follows at once, with a tag that no other
// unmatched message of its sender has, and so moves by the MPI's own rendezvous, straight between
// the buffers.
//
// The sender knows that such a tag is free again because the send is synchronous. But the MPI would
// send a message of some KiB eagerly, and then that costs a round trip. So each peer also has a few
// eager tags, which the receiver gives back in its frames.
//
// Any thread may call it, but the MPI is called only by the threads that its level allows, by one
// at a time, and under no lock that another could wait for.
class MpiTransport final : public p2p::HostTransport {
 public:
  struct Options {
    int highest_tag;
    bool has_thread_multiple;  // on all ranks
    bool has_rdma;
    bool* has_left_messages;  // set when it closes, if some may never have been received
    bool answers_every_peer;  // so that traffic goes both ways, as Finalization::settle needs
  };

  // It uses the tags from 2 on.
  MpiTransport(MPI_Comm comm, Options options);
  ~MpiTransport() override { close(); }

  void send(p2p::Transfer& transfer) override;
  void receive(p2p::Transfer& transfer) override;
  bool poll() override;
  void abandon(const Error& cause) override;
  std::optional<int> find_sender(p2p::Tag tag) override;
  void require_same_call(p2p::Tag tag, std::uint32_t signature) override;

  bool moves_in_background() const override { return options_.has_thread_multiple; }
  void leave_background() override;
  std::string_view similar_provider() const override { return options_.has_rdma ? "verbs" : "tcp"; }
  void send_alert(int rank, const p2p::Alert& alert) override;
  std::optional<p2p::Alert> take_alert() override;
  bool is_flushed() override;
  void close() noexcept override;

 private:
  static constexpr int frame_tag = 2;
  // Below the MPIs' eager limits. A frame that needed its sender again would hold up all others.
  static constexpr std::size_t most_inline_bytes = 8000;
  // How much a receiver may have to keep for one sender, in short messages that it has not asked
  // for.
  static constexpr std::size_t credit_limit_bytes = 128 * kib;

  // Open MPI's eager limit over TCP. With the count, it bounds what the MPI keeps for one sender.
  static constexpr std::size_t most_eager_bytes = 64 * kib;
  static constexpr int eager_tag_count = 4;
  static constexpr int first_eager_tag = frame_tag + 1;
  static bool is_eager_tag(int tag) { return tag < first_eager_tag + eager_tag_count; }

  // A frame that no receive has matched yet.
  struct Arrival {
    FrameHeader header;
    Scratch payload;
  };

  // One message of the MPI's, or the pieces of a long one.
  struct Message : Pooled {
    enum class Kind : std::uint8_t { frame, data_out, data_in };

    Kind kind = Kind::frame;
    bool is_synchronous = false;
    int peer = 0;
    int tag = frame_tag;
    p2p::Transfer* transfer = nullptr;  // that is complete when the message is, or null
    std::size_t bytes = 0;
    std::size_t moved_bytes = 0;
    Scratch buffer;  // a frame, or a piece that is not contiguous
  };
  using MessagePointer = std::unique_ptr<Message>;

  struct Peer {
    std::size_t credit_bytes = credit_limit_bytes;  // for frames to it
    std::size_t owed_bytes = 0;  // credit for its frames that has not been given back yet
    // A bit for each eager tag.
    std::uint32_t free_eager_tags = (1U << eager_tag_count) - 1;  // for messages to it
    std::uint32_t owed_eager_tags = 0;
    bool has_withdrawn = false;
  };

  class Driving;

  // The caller of these holds the lock.
  void throw_if_abandoned() const;
  MessagePointer make_frame(int peer, FrameHeader header, std::size_t payload_bytes);
  void give_back_credit(int peer);
  int take_data_tag(Peer& peer, std::size_t bytes);
  void on_frame(int source, const std::byte* frame);
  void accept(p2p::Transfer& receive, const FrameHeader& header, const std::byte* payload);

  // In mpi_transport_driving.cpp. The caller of all but the first is driving.
  void try_post();
  bool post_queued();
  void post(MessagePointer message);
  bool test_posted();
  void on_complete(MessagePointer message);
  bool take_frame();
  void cancel_receives();
  void withdraw_sends();

  MPI_Comm comm_;
  Options options_;
  int rank_ = 0;

  SpinLock mutex_;  // guards this part and the transfers. The MPI is never called under it
  std::optional<Error> failure_;
  FreeLists memory_;
  p2p::MatchTable<p2p::Transfer*> posted_receives_{&memory_};
  p2p::MatchTable<Arrival> arrivals_{&memory_};
  std::vector<MessagePointer> queued_;   // for the MPI, in order
  std::atomic<bool> has_queued_{false};  // only a hint that spares the lock
  std::unordered_map<int, Peer> peers_;  // that a frame has been sent to or has come from
  int next_data_tag_ = first_eager_tag + eager_tag_count;
  std::vector<int> free_data_tags_;
  std::deque<p2p::Alert> alerts_;
  std::atomic<bool> has_alerts_{false};  // only a hint that spares the lock

  // Held by the one thread that calls the MPI. It guards the rest.
  std::atomic<bool> is_driven_{false};
  bool is_in_background_ = options_.has_thread_multiple;  // copse's own threads may drive
  bool is_closed_ = false;
  std::vector<MessagePointer> posting_;
  std::vector<MessagePointer> in_mpi_;
  std::vector<MPI_Request> requests_;  // of those
  std::vector<int> completed_;
  // A ring of receives for frames, which are taken in the order in which they were posted.
  static constexpr std::size_t ring_size = 4;
  std::array<MPI_Request, ring_size> frame_requests_{};
  std::array<Scratch, ring_size> frame_buffers_;
  std::uint64_t frames_posted_ = 0;
  std::uint64_t frames_taken_ = 0;
};

}  // namespace copse::pmpi
