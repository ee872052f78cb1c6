#include "datav/stream.hpp"

#include <algorithm>
#include <cstdint>

#include "copse/arithmetic.hpp"
#include "datav/view.hpp"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace copse::datav {

void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  start_streaming(to, from, bytes);
  finish_streaming();
}

void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

// Wider stores are no faster, since memory sets the pace.
void start_streaming(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __x86_64__
  done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes);
  copy_bytes(to, from, done);
  for (; done + cache_line_bytes <= bytes; done += cache_line_bytes) {
    for (std::size_t at = done; at < done + cache_line_bytes; at += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
    }
  }
#endif
  copy_bytes(to + done, from + done, bytes - done);
}

}  // namespace copse::datav
