// Adds the algorithms of shared libraries to the catalogue.
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "coll/catalogue.hpp"
#include "copse/plugin.hpp"

namespace copse::coll {
namespace {

// A bare name is looked for in the working directory too. Libraries are never unloaded, because
// the profile keeps their algorithms' names.
void* open_library(const std::string& path) {
  const bool is_here = path.find('/') == std::string::npos && std::filesystem::exists(path);
  void* const library = dlopen((is_here ? "./" + path : path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Fault::setting, "cannot load {}", dlerror());
  return library;
}

// The version comes first, since nothing else in a plug-in of another version can be trusted.
std::span<const Algorithm> read_table(const std::string& path) {
  void* const library = open_library(path);
  auto* const version = reinterpret_cast<int (*)()>(dlsym(library, "copse_plugin_version"));
  if (version != nullptr && version() != plugin_version) {
    fail(Fault::setting,
         "{} was built for version {} of the plug-in interface, and this copse has version {}. "
         "Build it again with this copse's headers",
         path, version(), plugin_version);
  }
  auto* const fill = reinterpret_cast<void (*)(PluginTable*)>(dlsym(library, "copse_plugin_table"));
  if (version == nullptr || fill == nullptr) {
    fail(Fault::setting, "{} is not a plug-in: it has no COPSE_PLUGIN(...)", path);
  }
  PluginTable table{};
  fill(&table);
  return {table.algorithms, table.count};
}

}  // namespace

Catalogue::Catalogue(const Settings& settings) : Catalogue() {
  try {
    for (const std::string_view entry : split(settings.plugins.value, ',')) {
      for (const std::string_view path : split(entry, ':')) {
        if (!trim(path).empty()) add_plugin(std::string(trim(path)));
      }
    }
  } catch (const Error& cause) {
    blame(settings.plugins, cause);
  }
}

void Catalogue::add_plugin(const std::string& path) {
  for (Algorithm algorithm : read_table(path)) {
    const std::string_view given = algorithm.name;
    if (given.empty() || given.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") !=
                             std::string_view::npos) {
      fail(Fault::setting, "{}: a rule could not name '{}'. Use a-z, 0-9 and _", path, given);
    }
    std::vector<Algorithm>& table = algorithms_.at(index(algorithm.op));
    if (std::ranges::count(table, given, &Algorithm::name) > 0) {
      fail(Fault::setting, "{}: {} already has an algorithm '{}'", path, name(algorithm.op), given);
    }
    algorithm.is_plugin = true;
    const auto is_schedule = [](const Algorithm& other) { return other.build != nullptr; };
    table.insert(std::ranges::find_if_not(table, is_schedule), algorithm);
  }
}

}  // namespace copse::coll
