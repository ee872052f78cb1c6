// Tagged messages between the ranks of a communicator.
#pragma once

#include "api/api_request.hpp"
#include "api/comm.hpp"
#include "api/shipment.hpp"
#include "copse/communicator.hpp"

namespace copse::api {

// Each throws for a value that is out of range.
std::uint32_t checked_tag(int tag);
std::uint8_t checked_priority(int priority);

struct Sending {
  int rank;
  int tag;
  SendMode mode;

  // True if all of the send could be done without waiting. Otherwise nothing is.
  bool try_at_once(const Comm& comm, const Input& data) const;
};

struct Receiving {
  std::uint64_t context;
  int source;
  Tags tags;

  p2p::MatchSpec spec(const Comm& comm) const;
  // A blocking call.
  Status run(const Comm& comm, const Output& data) const;
};

// Of a message that has come from a rank of the job.
Status status_of(const Comm& comm, int sender, p2p::Tag tag, std::size_t bytes);

// One send or receive. Its arguments are checked before anything is done.
class Letter {
 public:
  Letter(const Comm& comm, const Sending& sending, const Input& data);
  Letter(const Comm& comm, const Receiving& receiving, const Output& data);

  p2p::Transfer& transfer() { return shipment_.transfer; }
  bool is_send() const { return is_send_; }

  void post();
  bool has_ended() const { return shipment_.transfer.is_done() || endpoint().has_failed(); }
  // Fills in a fresh status, once it has ended.
  void report(Status& status) const;

  // All of that, for a blocking call. It throws the outcome's error.
  Status run();

 private:
  p2p::Endpoint& endpoint() const { return comm_.instance().endpoint(); }

  const Comm& comm_;
  Shipment shipment_;
  bool is_send_;
};

// A letter with a request. Only one that must end by itself asks the endpoint to follow it.
class Message final : public ApiRequest {
 public:
  Message(const Comm::Pointer& comm, const auto& way, const auto& data, Notifier&& notifier)
      : ApiRequest(Comm::instance_of(comm), std::move(notifier)), letter_(*comm, way, data) {}

  void launch(const Pointer& self) override;
  bool cancel() override;
  void detach(const Pointer& self) override;

 private:
  bool is_followed() const { return is_detached_ || has_callback() || is_offloaded(); }
  void follow(const Pointer& self);
  void look() override;

  Letter letter_;
  bool is_detached_ = false;
};

}  // namespace copse::api
