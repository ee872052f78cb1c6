#pragma once

#include <cstddef>

namespace copse::datav {

// As memcpy, but with stores that bypass the caches where the processor has them. They are ordered
// before all that follows, as plain ones would be.
void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes);

// The same in two steps, so that several copies can share the wait for their stores.
void start_streaming(std::byte* to, const std::byte* from, std::size_t bytes);
void finish_streaming();

}  // namespace copse::datav
