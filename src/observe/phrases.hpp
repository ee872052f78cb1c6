// Calls in words, for other ranks and for people.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "copse/profile.hpp"
#include "observe/call_tracker.hpp"
#include "observe/thread_log.hpp"

namespace copse::observe {

// Text that can be sent as it is. What does not fit is cut off.
template <std::size_t Bytes>
class FixedText {
 public:
  FixedText() = default;
  explicit FixedText(std::string_view text) { text.copy(characters_.data(), Bytes - 1); }

  std::string text() const { return characters_.data(); }

 private:
  std::array<char, Bytes> characters_{};
};

// The profile's key for a call. The site in it has no function, file or line yet.
profile::Key key_of(const Snapshot& snapshot);
profile::Key key_of(const ThreadCall& call);

// "solve (cg.c:41) from main (cg.c:90)", from the program's debug information.
std::string describe_site(const void* site);
// "bcast with root 0 on world at solve (cg.c:41)", also from the debug information.
std::string describe(const Snapshot& snapshot);

// "bcast with root 0". Reports count ranks as the job does, so a root that has another rank there
// than in its `group` is "root 0 (rank 2 of the job)".
std::string describe(CallKind kind, const coll::Group* group = nullptr);

// What one rank says that it is doing.
struct Statement {
  int rank = 0;
  std::string words;
  std::string host{};  // shown for a rank that stands alone
};

// A line for each group of ranks with the same words, the smallest groups first.
std::string list_by_words(std::string_view prefix, const std::vector<Statement>& statements);

}  // namespace copse::observe
