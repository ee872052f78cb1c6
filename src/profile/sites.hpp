// From an address in this process to a module and an offset, and from those to a source line.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/immovable.hpp"
#include "copse/profile.hpp"

namespace copse::profile {

// The site of the call that returns to `address`. It reads no file.
Site locate(const void* address);

// Reads modules' symbols and debug information with libdw, if the machine has that.
class Symbols : Immovable {
 public:
  Symbols();
  ~Symbols();

  // Adds what it can. A module that is gone, or has been built anew, tells nothing.
  const Site& look_up(const Site& site);

 private:
  class Module;

  std::map<std::string, std::unique_ptr<Module>> modules_;
  std::map<Site, Site> known_;
};

}  // namespace copse::profile
