// From an address in this process to a module and an offset, and from those to a source line.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/immovable.hpp"
#include "copse/profile.hpp"

namespace copse::profile {

// The module and offset of a site (see stacks.hpp), without its callers. Reads no file.
Site locate(const void* site);

// The same with the callers, for many sites that have frames in common.
class Locator {
 public:
  // It has only the site and the callers.
  Key key_of(const void* site);

 private:
  std::map<const void*, Site> known_;
};

// Reads modules' symbols and debug information with libdw, if the machine has that.
class Symbols : Immovable {
 public:
  Symbols();
  ~Symbols();

  // Returns the site with its function, file and line, as far as they can be found. Nothing is
  // added if the module is gone or has been rebuilt.
  const Site& look_up(const Site& site);
  // The same for a key's site and callers.
  Key look_up(Key key);

 private:
  class Module;

  std::map<std::string, std::unique_ptr<Module>> modules_;
  std::map<Site, Site> known_;
};

}  // namespace copse::profile
