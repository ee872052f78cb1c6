// The terms of remote memory and of active messages. Their ranks are those of the runtime's world.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "copse/data.hpp"
#include "copse/request.hpp"

namespace copse {

namespace api {
class Instance;
}

// Names a segment to other ranks. Send it to them as any other data.
struct SegmentKey {
  std::int64_t rank = 0;
  std::uint64_t serial = 0;
  std::uint64_t bytes = 0;
};

// Memory of this rank's that others may reach until it is detached.
class Segment {
 public:
  Segment() = default;
  Segment(std::shared_ptr<api::Instance> instance, SegmentKey key)
      : instance_(std::move(instance)), key_(key) {}
  Segment(Segment&&) noexcept = default;
  Segment& operator=(Segment&& other) noexcept;
  ~Segment() { detach(); }

  SegmentKey key() const { return key_; }

  // Waits for the accesses that have begun. Later ones fail at their origins.
  void detach() noexcept;

 private:
  std::shared_ptr<api::Instance> instance_;
  SegmentKey key_;
};

// A place in a segment. Without a layout it is one run, as long as the local data.
struct Remote {
  SegmentKey segment;
  std::size_t offset_bytes = 0;
  std::optional<Layout> layout{};
};

// The two ends of a put or of an active message. It may be dropped: that waits only for the first.
struct Delivery {
  Request local;   // the source may be used again
  Request remote;  // the data is in place, and the handler has returned. It has the target's error

  void wait() {
    local.wait();
    remote.wait();
  }
  void detach() {
    local.detach();
    remote.detach();
  }
};

struct DeliveryNotifiers {
  Notifier local{};
  Notifier remote{};
};

// What a handler is shown. Both spans are aligned for any type, unless the sender has placed the
// payload, and last until the handler returns.
struct ActiveMessage {
  int source = 0;
  std::span<const std::byte> header;
  std::span<const std::byte> payload;  // empty if it has been placed with gaps
  std::size_t payload_bytes = 0;

  template <Plain T>
  T header_as() const {
    if (header.size() != sizeof(T)) refuse("header", header.size(), sizeof(T));
    return load<T>(header.data());
  }

  template <Plain T>
  std::span<const T> payload_as() const {
    if (payload.size() % sizeof(T) != 0) refuse("payload", payload.size(), sizeof(T));
    return {reinterpret_cast<const T*>(payload.data()), payload.size() / sizeof(T)};
  }

 private:
  [[noreturn]] static void refuse(const char* part, std::size_t bytes, std::size_t type_bytes);
};

using Handler = std::function<void(const ActiveMessage&)>;

constexpr std::size_t max_header_bytes = std::size_t{64} * 1024;

}  // namespace copse
