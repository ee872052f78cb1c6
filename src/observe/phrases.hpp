// Calls in words, for other ranks and for people.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "copse/profile.hpp"
#include "observe/call_tracker.hpp"

namespace copse::observe {

// Text that can be sent as it is. What does not fit is cut off.
template <std::size_t Bytes>
class FixedText {
 public:
  FixedText() = default;
  explicit FixedText(std::string_view text) { text.copy(letters_.data(), Bytes - 1); }

  std::string text() const { return letters_.data(); }

 private:
  std::array<char, Bytes> letters_{};
};

// Its site has not been looked up.
profile::Key key_of(const Snapshot& snapshot);

// These two read the program's debug information.
// "solve (cg.c:41)".
std::string describe_site(const void* site);
// "bcast with root 0 on world at solve (cg.c:41)".
std::string describe(const Snapshot& snapshot);

// "bcast with root 0".
std::string describe(CallKind call_kind);

// A line for each group of ranks with the same words, the smallest groups first.
struct Statement {
  int rank = 0;
  std::string words;
  std::string host{};  // shown for a rank that stands alone
};
std::string list_by_words(std::string_view prefix, const std::vector<Statement>& statements);

}  // namespace copse::observe
