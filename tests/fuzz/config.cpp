// A config file, and every variable's value. Nothing here loads a plug-in or opens a path in it.
#include "base/posix.hpp"
#include "base/settings.hpp"
#include "fuzz/fuzzer.hpp"

void copse::fuzz::try_input(std::string_view input) {
  const Descriptor file(memfd_create("config", 0));
  require(std::cmp_equal(write(file.number(), input.data(), input.size()), input.size()));
  Settings::load({{"COPSE_CONFIG", fmt::format("/proc/self/fd/{}", file.number())}});
}
