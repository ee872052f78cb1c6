// Tagged messages between the ranks of a communicator.
#pragma once

#include <string>

#include "api/api_request.hpp"
#include "api/comm.hpp"
#include "api/user_buffer.hpp"
#include "copse/communicator.hpp"

namespace copse::api {

// These conversions throw for a value that is out of range.
std::uint32_t checked_tag(int tag);
std::uint8_t checked_priority(int priority);

struct SendArgs {
  int rank;
  int tag;
  SendMode mode;

  // Sends the whole message if that takes no waiting. Otherwise sends nothing, and returns false.
  bool try_at_once(const Comm& comm, const Input& data) const;
};

struct ReceiveArgs {
  std::uint64_t context;
  int source;
  Tags tags;

  p2p::MatchSpec spec(const Comm& comm) const;
  // Receives a message, and blocks until it is there.
  Status run(const Comm& comm, const Output& data) const;
};

// The status of a message from `sender`, which is a rank of the job and not of `comm`.
Status status_of(const Comm& comm, int sender, p2p::Tag tag, std::size_t bytes);

// One send or receive. The constructors check the arguments, and nothing moves before post().
class Message {
 public:
  Message(const Comm& comm, const SendArgs& args, const Input& data);
  Message(const Comm& comm, const ReceiveArgs& args, const Output& data);

  p2p::Transfer& transfer() { return buffer_transfer_.transfer; }
  bool is_send() const { return is_send_; }

  void post();
  bool has_ended() const { return buffer_transfer_.transfer.is_done() || endpoint().has_failed(); }
  // Fills in a fresh status. Call it only once has_ended().
  void report(Status& status) const;

  // In words, such as "a send to rank 1".
  std::string describe() const;

  // The blocking form: posts, waits and reports. Throws the status's error.
  Status run();

 private:
  p2p::Endpoint& endpoint() const { return comm_.instance().endpoint(); }

  const Comm& comm_;
  BufferTransfer buffer_transfer_;
  bool is_send_;
  int rank_;  // as the program has named it. The transfer's changes with a match
};

// The request of a nonblocking send or receive. Usually the holder ends it by testing the transfer.
// Only a request that must end by itself registers a callback with the endpoint.
class MessageRequest final : public ApiRequest {
 public:
  MessageRequest(const Comm::Pointer& comm, const auto& args, const auto& data, Notifier&& notifier)
      : ApiRequest(Comm::instance_of(comm), std::move(notifier)), message_(*comm, args, data) {}

  void launch(const Pointer& self) override;
  std::string describe_delay() override { return message_.describe(); }
  bool cancel() override;
  void detach(const Pointer& self) override;

 private:
  bool is_followed() const { return is_detached_ || has_callback() || is_offloaded(); }
  void follow(const Pointer& self);
  void poll_completion() override;

  Message message_;
  bool is_detached_ = false;
};

}  // namespace copse::api
