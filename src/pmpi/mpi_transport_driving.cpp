// The MpiTransport's calls to the MPI.
#include <sched.h>

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/thread.hpp"
#include "pmpi/inside_copse.hpp"
#include "pmpi/mpi_transport.hpp"

namespace copse::pmpi {
namespace {

// A message that has begun to move cannot be cancelled, and its peer may be dead.
constexpr std::chrono::seconds patience_after_failure(1);

// MPICH 5 takes in one message at each poll, and a long message's own lies between two frames.
constexpr int polls_to_drain = 4;

void require(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  PMPI_Error_string(code, text.data(), &length);
  fail(Fault::transport, "the MPI cannot move a message of copse's: {}", text.data());
}

// False if the MPI may still write into the receive's buffer.
bool cancel(MPI_Request& request) {
  PMPI_Cancel(&request);
  int is_done = 0;
  for (const auto deadline = Clock::now() + patience_after_failure;
       is_done == 0 && Clock::now() < deadline;) {
    if (PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS) return true;
  }
  return is_done != 0;
}

}  // namespace

// The right to call the MPI. It is false if this thread has not got it.
class MpiTransport::Driving : copse::Immovable {
 public:
  enum class Mode : std::uint8_t { if_free, when_free };

  // A thread of the program's comes here only from within a call of the MPI's, which it may make.
  Driving(MpiTransport& transport, Mode mode) : transport_(transport) {
    if (is_own_thread_ && !transport.options_.has_thread_multiple) return;
    while (!(is_held_ = !transport.is_driven_.exchange(true, std::memory_order_acquire)) &&
           mode == Mode::when_free)
      sched_yield();
  }
  ~Driving() {
    if (is_held_) transport_.is_driven_.store(false, std::memory_order_release);
  }

  explicit operator bool() const {
    return is_held_ && !transport_.is_closed_ && (transport_.is_in_background_ || !is_own_thread_);
  }

 private:
  MpiTransport& transport_;
  InsideCopse inside_;
  bool is_own_thread_ = is_own_thread();
  bool is_held_ = false;
};

void MpiTransport::leave_background() {
  if (const Driving driving(*this, Driving::Mode::when_free); driving) is_in_background_ = false;
}

void MpiTransport::try_post() {
  if (!has_queued_.load(std::memory_order_relaxed)) return;
  if (const Driving driving(*this, Driving::Mode::if_free); driving) post_queued();
}

bool MpiTransport::poll() {
  const Driving driving(*this, Driving::Mode::if_free);
  if (!driving) return false;
  bool moved = post_queued();
  if (!in_mpi_.empty()) moved |= test_posted();
  if (!moved) moved = take_frame();
  return post_queued() || moved;
}

bool MpiTransport::post_queued() {
  if (!has_queued_.load(std::memory_order_relaxed)) return false;
  {
    const std::scoped_lock lock(mutex_);
    posting_.clear();
    posting_.swap(queued_);
    has_queued_.store(false, std::memory_order_relaxed);
  }
  const auto is_receive = [](const MessagePointer& message) {
    return message->kind == Message::Kind::data_in;
  };
  if (std::ranges::any_of(posting_, is_receive)) {
    // One may be a withdrawal.
    for (int empty_polls = 0; empty_polls < polls_to_drain;)
      empty_polls = take_frame() ? 0 : empty_polls + 1;
  }
  for (MessagePointer& message : posting_) post(std::move(message));
  return true;
}

// Gives the MPI a frame, or the next piece of a long message. Most frames have left at once.
void MpiTransport::post(MessagePointer message) {
  const bool is_data =
      message->kind == Message::Kind::data_out || message->kind == Message::Kind::data_in;
  const std::size_t bytes = std::min(piece_bytes, message->bytes - message->moved_bytes);
  std::byte* data = message->buffer.data();
  if (is_data) {
    const std::scoped_lock lock(mutex_);
    const auto peer = peers_.find(message->peer);
    if (failure_ || (peer != peers_.end() && peer->second.has_withdrawn)) return;
    const datav::Datav& whole = message->transfer->data;
    data = whole.contiguous(message->moved_bytes, bytes);
    if (data != nullptr) {
      message->buffer.release();
    } else {
      data = message->buffer.reserve(bytes);
      if (message->kind == Message::Kind::data_out) whole.pack(message->moved_bytes, bytes, data);
    }
  }
  MPI_Request request = MPI_REQUEST_NULL;
  const int count = static_cast<int>(bytes);
  if (message->kind == Message::Kind::data_in) {
    require(PMPI_Irecv(data, count, MPI_BYTE, message->peer, message->tag, comm_, &request));
  } else {
    require((message->is_synchronous ? PMPI_Issend : PMPI_Isend)(
        data, count, MPI_BYTE, message->peer, message->tag, comm_, &request));
  }
  int is_done = 0;
  if (message->kind != Message::Kind::data_in && !message->is_synchronous)
    require(PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
  if (is_done != 0) return on_complete(std::move(message));
  in_mpi_.push_back(std::move(message));
  requests_.push_back(request);
}

bool MpiTransport::test_posted() {
  int count = 0;
  completed_.resize(requests_.size());
  require(PMPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                        completed_.data(), MPI_STATUSES_IGNORE));
  if (count <= 0) return false;
  for (const int position : std::span(completed_).first(count))
    on_complete(std::move(in_mpi_[position]));
  std::erase(in_mpi_, nullptr);
  std::erase(requests_, MPI_REQUEST_NULL);
  return true;
}

void MpiTransport::on_complete(MessagePointer message) {
  const std::scoped_lock lock(mutex_);
  if (message->transfer == nullptr || failure_) return;
  const std::size_t bytes = std::min(piece_bytes, message->bytes - message->moved_bytes);
  if (message->kind == Message::Kind::data_in && message->buffer.data() != nullptr)
    message->transfer->data.unpack(message->moved_bytes, bytes, message->buffer.data());
  message->moved_bytes += bytes;
  if (message->moved_bytes < message->bytes) {
    queued_.push_back(std::move(message));
    has_queued_.store(true, std::memory_order_relaxed);
    return;
  }
  if (message->kind == Message::Kind::data_out && message->is_synchronous)
    free_data_tags_.push_back(message->tag);
  complete(*message->transfer);
}

// A buffer is posted again only in the next poll, when this rank has nothing better to do.
bool MpiTransport::take_frame() {
  constexpr std::size_t frame_bytes = sizeof(FrameHeader) + most_inline_bytes;
  for (; frames_posted_ < frames_taken_ + ring_size; ++frames_posted_) {
    const std::size_t place = frames_posted_ % ring_size;
    require(PMPI_Irecv(frame_buffers_[place].reserve(frame_bytes), frame_bytes, MPI_BYTE,
                       MPI_ANY_SOURCE, frame_tag, comm_, &frame_requests_[place]));
  }
  const std::size_t oldest = frames_taken_ % ring_size;
  int has_come = 0;
  MPI_Status status;
  require(PMPI_Test(&frame_requests_[oldest], &has_come, &status));
  if (has_come == 0) return false;
  ++frames_taken_;
  const std::scoped_lock lock(mutex_);
  on_frame(status.MPI_SOURCE, frame_buffers_[oldest].data());
  return true;
}

void MpiTransport::cancel_receives() {
  for (std::size_t i = 0; i < in_mpi_.size(); ++i) {
    if (in_mpi_[i]->kind != Message::Kind::data_in || in_mpi_[i]->transfer == nullptr) continue;
    in_mpi_[i]->transfer = nullptr;
    if (cancel(requests_[i])) {
      in_mpi_[i].reset();
      requests_[i] = MPI_REQUEST_NULL;
    }
  }
  std::erase(in_mpi_, nullptr);
  std::erase(requests_, MPI_REQUEST_NULL);
}

// The program gets its buffers back, but the MPI cannot cancel a send. So each peer is told not to
// take its message, and one that has begun to is given time to finish.
void MpiTransport::withdraw_sends() {
  const auto is_open = [](const MessagePointer& message) {
    return message->kind == Message::Kind::data_out && message->transfer != nullptr;
  };
  for (const MessagePointer& message : in_mpi_ | std::views::filter(is_open)) {
    const std::scoped_lock lock(mutex_);
    queued_.push_back(make_frame(message->peer, {FrameHeader::Kind::withdrawal}, 0));
  }
  post_queued();
  const auto deadline = Clock::now() + patience_after_failure;
  while (std::ranges::any_of(in_mpi_, is_open) && Clock::now() < deadline) {
    if (!test_posted()) sched_yield();
  }
  for (const MessagePointer& message : in_mpi_) message->transfer = nullptr;
}

// A thread that may not call the MPI leaves the messages to the threads that wait for them, which
// come here once they see the failure.
void MpiTransport::abandon(const Error& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = cause;
  }
  if (const Driving driving(*this, Driving::Mode::when_free); driving) {
    cancel_receives();
    error_from([&] { withdraw_sends(); });  // the first error counts
  }
}

bool MpiTransport::is_flushed() {
  const Driving driving(*this, Driving::Mode::when_free);
  const std::scoped_lock lock(mutex_);
  return failure_ || (queued_.empty() && in_mpi_.empty());
}

// Only after a failure is anything left with the MPI. Its buffers must then stay for good.
void MpiTransport::close() noexcept {
  if (const Driving driving(*this, Driving::Mode::when_free); driving) {
    cancel_receives();
    for (; frames_taken_ < frames_posted_; ++frames_taken_)
      cancel(frame_requests_[frames_taken_ % ring_size]);
    for (MPI_Request& request : requests_) PMPI_Request_free(&request);
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): freeing the buffers would be worse
    static auto& left_with_mpi = *new std::vector<MessagePointer>;
    std::ranges::move(in_mpi_, std::back_inserter(left_with_mpi));
    const std::scoped_lock lock(mutex_);
    const auto has_withdrawn = [](const auto& peer) { return peer.second.has_withdrawn; };
    const auto has_data_in_mpi = [](p2p::Tag, const Arrival& arrival) {
      return arrival.header.kind == FrameHeader::Kind::long_data;
    };
    *options_.has_left_messages = failure_ || std::ranges::any_of(peers_, has_withdrawn) ||
                                  arrivals_.find_peer(has_data_in_mpi);
    is_closed_ = true;
  }
}

}  // namespace copse::pmpi
