#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace copse {

enum class Fault : std::uint8_t {
  setting,    // the user's variables or config file
  argument,   // a caller's mistake that one rank can see, unless it is one of those below
  request,    // the same, about the state of a request
  mismatch,   // ranks that disagree about a call
  resource,   // memory, descriptors, permissions
  transport,  // the network or a peer
  rank,       // out of range
  tag,        // out of range
  truncated,  // a message was longer than its receive
  handler,    // the target of an active message has no such handler
  address,    // outside a segment, or in one that is not attached
  full,       // an offload queue
  finished,   // the runtime has been shut down
  callback,   // a callback or a handler has thrown
  timeout,    // a wait has lasted longer than the program allows
  revoked,    // a rank has left or revoked the communicator
};

// Every failure in copse. The message names the cause and is fit to show to a user.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

  // The exception being handled, whatever its type. Call it only inside a catch block.
  static Error current();

  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace copse
