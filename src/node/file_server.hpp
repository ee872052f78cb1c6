// How the ranks of a node open each other's files, which have no names.
//
// Usually they go through /proc. That is closed between user or PID namespaces, as when each rank
// starts its own container. There the owner hands a descriptor over an abstract Unix socket, which
// has no name in a file system either.
#pragma once

#include <cstdint>
#include <thread>

#include "base/immovable.hpp"
#include "base/posix.hpp"

namespace copse::node {

// A process, as the others need to know it.
struct FileOwner {
  // This process, without a server.
  static FileOwner here(std::uint64_t secret = 0);

  // Whether `other` can open this process's files through /proc.
  bool is_visible_to(const FileOwner& other) const {
    return namespaces != 0 && namespaces == other.namespaces;
  }

  // `access` is as for open(). Throws a resource fault.
  Descriptor open(int descriptor, int access) const;

  std::uint64_t secret = 0;  // which only the job's ranks know
  std::int32_t pid = 0;
  std::uint32_t namespaces = 0;  // a hash, or 0 if /proc shows this process to no other
  std::uint32_t socket = 0;      // which names the server
};

// Serves this process's descriptors to those who have its user and know its secret.
class FileServer : Immovable {
 public:
  // Notes its socket in `own`. Callers wait from now on. If the system gives no socket, they fail.
  explicit FileServer(FileOwner& own);
  ~FileServer();

  // Starts the thread that answers them.
  void start();

 private:
  void answer(const Descriptor& caller) const;

  std::uint64_t secret_;
  Descriptor listener_;
  std::jthread thread_;
};

}  // namespace copse::node
