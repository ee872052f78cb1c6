#pragma once

#include <cstddef>
#include <cstdint>

#include "base/machine.hpp"
#include "base/posix.hpp"
#include "node/file_server.hpp"

namespace copse::node {

// Zeroed memory that the ranks of a node can map. It is an anonymous file: only its user can open
// it, and it vanishes with the last of them however they end.
class SharedFile {
 public:
  // How another process finds the file at its owner. Valid for as long as the SharedFile exists.
  struct Address {
    std::int64_t descriptor = 0;
    std::uint64_t nonce = 0;
    std::uint64_t bytes = 0;
  };

  SharedFile() = default;
  // The first `reserved_bytes` can be used at once.
  // The random `nonce` tells this file from any other.
  SharedFile(std::size_t bytes, std::size_t reserved_bytes, std::uint64_t nonce = random_word());

  const Address& address() const { return address_; }
  Mapping map() const { return Mapping(address_.bytes, file_); }
  Mapping map(std::size_t offset_bytes, std::size_t bytes) const {
    return Mapping(bytes, file_, offset_bytes);
  }
  static Mapping map(int rank, const FileOwner& owner, const Address& address);

  // Backs a part of the file with memory. Touching an unreserved part risks SIGBUS.
  bool reserve(std::size_t offset_bytes, std::size_t bytes) const;
  // Gives that memory back.
  void discard(std::size_t offset_bytes, std::size_t bytes) const;
  // A new private mapping with the same contents, for the caller to unmap. It takes no memory where
  // the file takes none. Null if that fails.
  void* copy_privately(std::size_t offset_bytes, std::size_t bytes) const;
  void resize(std::size_t bytes);

 private:
  Descriptor file_;
  Address address_;
};

}  // namespace copse::node
