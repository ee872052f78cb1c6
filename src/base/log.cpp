#include "base/log.hpp"

#include <cstdio>

namespace copse {

void notice(std::string_view message) noexcept {
  std::fprintf(stderr, "copse: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace copse
