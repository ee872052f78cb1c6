#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "base/foreign_memory.hpp"
#include "base/immovable.hpp"
#include "copse/arithmetic.hpp"
#include "node/shared_file.hpp"

namespace copse::node {

// A part of one rank's shared memory.
struct Block {
  std::uint64_t offset_bytes = 0;
  std::size_t bytes = 0;
};

// All the shared memory of a node's ranks. Each rank allocates from a file of its own, which grows
// on demand and which all the others map. It also makes the kernel back its blocks, so they lie in
// its NUMA node. Ranks are named by their places in the node. Thread-safe once it is attached.
class Arena : Immovable {
 public:
  struct Peer {
    int rank;         // for error messages
    FileOwner owner;  // whose secret is the file's nonce
    int descriptor;
  };

  // A file starts with this length, and then doubles. Most jobs never need more.
  static constexpr std::size_t first_bytes = 8 * mib;

  // Creates this rank's file. The random `nonce` tells it from any other.
  explicit Arena(std::uint64_t nonce);

  int descriptor() const { return static_cast<int>(file_.address().descriptor); }
  std::uint64_t nonce() const { return file_.address().nonce; }
  // This one, as the other ranks can read it through the kernel.
  const ForeignProcess& process() const { return process_; }
  void hide_process() { process_ = {}; }
  int ranks() const { return static_cast<int>(others_.size()); }

  // Maps the files of all `peers`, of which this rank is the one at `place`.
  void attach(std::span<const Peer> peers, int place);

  // The block starts on a page. It is zeroed unless it has been used before. Ranks that have made
  // the same calls get the same offset. Throws a resource fault.
  Block allocate(std::size_t bytes);
  void free(Block block);

  // A part of the file that is the caller's for good. Its pages come as they are touched. It lies
  // apart from the other blocks, which so stay within the first mapping. Throws a resource fault.
  Block claim(std::size_t bytes);
  const SharedFile& file() const { return file_; }
  // Whether this process may lengthen its file at will, and map any part of the others'. Valgrind,
  // for one, does not allow that.
  bool can_grow_freely() const;

  // Where this process sees an offset in its own file, and in that of any rank.
  std::byte* own(std::uint64_t offset_bytes) { return at(own_, offset_bytes); }
  std::byte* of(int place, std::uint64_t offset_bytes) {
    return at(place == place_ ? own_ : others_[place], offset_bytes);
  }

 private:
  // Blocks never move, so the part that a doubling has added is seen through a mapping of its own.
  struct Views {
    Mapping first;
    std::map<std::size_t, Mapping> longer;  // by their lengths
  };

  std::byte* at(Views& views, std::uint64_t offset_bytes) {
    return (offset_bytes < first_bytes ? views.first.data() : longer_view(views, offset_bytes)) +
           offset_bytes;
  }
  std::byte* longer_view(Views& views, std::uint64_t offset_bytes);
  Block extend(Block& room, std::size_t bytes);

  SharedFile file_;
  ForeignProcess process_ = ForeignProcess::here(file_.address().nonce);
  Views own_;
  std::vector<Views> others_;
  int place_ = 0;
  bool can_map_again_ = false;
  std::mutex mutex_;  // guards the longer views, and all that follows
  // What is left of the doublings that allocate() and claim() have last taken from.
  Block room_{0, first_bytes};
  Block room_for_claims_;
  std::map<std::size_t, std::vector<std::uint64_t>> free_offsets_;  // by size class
};

}  // namespace copse::node
