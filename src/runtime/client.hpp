#pragma once

#include <cstdint>
#include <utility>

#include "base/immovable.hpp"

namespace copse::runtime {

// Code that uses the runtime's endpoint for messages of its own, and has callbacks to run: the C++
// API. A runtime has one at a time. None of these functions throws.
class Client : Immovable {
 public:
  // On any thread, but on one at a time, whenever the endpoint has events.
  virtual void handle_events() = 0;
  // These two run only on a thread that is in a ClientCall. The first is true if it has run any.
  virtual bool run_callbacks() = 0;
  virtual void poll_host() = 0;
  // The runtime is about to finish, so the client must finish first.
  virtual void end() = 0;

 protected:
  ~Client() = default;
};

// Marks this thread as being in a call of a client's or, with null, as being back in the program's
// code. While such a thread waits it runs the client's callbacks. It also lets the client poll the
// host, since the runtime's own way to do that may not be allowed on this thread.
class ClientCall : Immovable {
 public:
  enum class Callbacks : std::uint8_t { run, held };

  explicit ClientCall(Client* client, Callbacks callbacks = Callbacks::run)
      : outer_client_(std::exchange(client_, client)),
        outer_callbacks_(std::exchange(callbacks_, callbacks)) {}
  ~ClientCall() {
    client_ = outer_client_;
    callbacks_ = outer_callbacks_;
  }

  // Both are about the calling thread.
  static Client* client() { return client_; }
  static bool run_callbacks() {
    return client_ != nullptr && callbacks_ == Callbacks::run && client_->run_callbacks();
  }

 private:
  static inline constinit thread_local Client* client_ = nullptr;
  static inline constinit thread_local Callbacks callbacks_ = Callbacks::run;

  Client* outer_client_;
  Callbacks outer_callbacks_;
};

}  // namespace copse::runtime
