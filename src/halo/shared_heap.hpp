// The memory of SharedVectors.
#pragma once

#include <optional>

#include "node/shared_file.hpp"

namespace copse::halo {

struct SharedPlace {
  node::SharedFile::Address file;
  std::size_t offset_bytes = 0;
};

// Where a range lies in the shared heap. Empty unless it lies within one allocation. Thread-safe.
std::optional<SharedPlace> find_shared(const std::byte* start, std::size_t bytes);

}  // namespace copse::halo
