#pragma once

#include "base/settings.hpp"

namespace copse::pmpi {

// The process's settings, which are loaded at the first use. They hold their own error, if any.
inline const Settings& process_settings() {
  static const Settings settings = Settings::try_load();
  return settings;
}

}  // namespace copse::pmpi
