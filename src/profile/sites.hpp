// From an address in this process to a module and an offset, and from those to a source line.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/immovable.hpp"
#include "copse/profile.hpp"

namespace copse::profile {

// The module and offset of the call that returns to `address`. Reads no file.
Site locate(const void* address);

// Reads modules' symbols and debug information with libdw, if the machine has that.
class Symbols : Immovable {
 public:
  Symbols();
  ~Symbols();

  // Returns the site with its function, file and line, as far as they can be found. Nothing is
  // added if the module is gone or has been rebuilt.
  const Site& look_up(const Site& site);

 private:
  class Module;

  std::map<std::string, std::unique_ptr<Module>> modules_;
  std::map<Site, Site> known_;
};

}  // namespace copse::profile
