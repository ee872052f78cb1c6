#include "fuzz/fuzzer.hpp"

// NOLINTNEXTLINE(readability-identifier-naming, misc-use-internal-linkage): libFuzzer calls it
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t bytes) try {
  copse::fuzz::try_input({reinterpret_cast<const char*>(data), bytes});
  return 0;
} catch (const copse::Error&) {
  return 0;
}
