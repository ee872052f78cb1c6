#pragma once

#include "copse/data.hpp"
#include "p2p/endpoint.hpp"

namespace copse::api {

inline void require_pointer(const Input& data) {
  if (data.base() == nullptr && data.bytes() > 0)
    fail(Fault::argument, "a buffer of {} bytes has a null pointer", data.bytes());
}

inline void require_memory(const Input& data) {
  require_pointer(data);
  if (data.is_on_gpu()) fail(Fault::argument, "only collectives and halos take a GPU's memory");
}

// `data` must be contiguous.
inline std::byte* first_byte(const Input& data) {
  return datav::displace(data.base(), data.layout().offset_bytes());
}

// A program's buffer as a datav::View. Owns the layout that the view of a buffer with gaps points
// to.
class UserBuffer : Immovable {
 public:
  UserBuffer() = default;
  explicit UserBuffer(const Input& data) {
    require_memory(data);
    set(data);
  }

  // Unlike the constructor, set() also accepts GPU memory.
  void set(const Input& data) {
    require_pointer(data);
    if (!data.layout().is_contiguous()) return set_scattered(data);
    view_ = {first_byte(data), data.bytes()};
  }

  const datav::View& view() const { return view_; }

 private:
  [[gnu::noinline]] void set_scattered(const Input& data) {
    view_ = {data.base(), element_.emplace(datav::Element{data.layout()}), 1};
  }

  std::optional<datav::Element> element_;
  datav::View view_;
};

// A transfer together with the buffer description that it points to.
struct BufferTransfer {
  BufferTransfer(int peer, p2p::Tag tag, const Input& data) : memory(data) {
    transfer.peer = peer;
    transfer.tag = tag;
    transfer.data.append(memory.view());
  }

  UserBuffer memory;
  p2p::Transfer transfer;
};

// The endpoint's error, unless the transfer is done. Call it only once the transfer is done or the
// endpoint has failed.
inline std::optional<Error> failure_of(const p2p::Transfer& transfer,
                                       const p2p::Endpoint& endpoint) try {
  if (!transfer.is_done()) endpoint.throw_if_failed();
  return {};
} catch (const Error& error) {
  return error;
}

inline Error never_received() {
  return {Fault::finished, "the runtime has finished before a message was received"};
}

}  // namespace copse::api
