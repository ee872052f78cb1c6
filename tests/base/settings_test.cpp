#include "base/settings.hpp"

#include <algorithm>

#include "support/checks.hpp"

namespace copse::test {
namespace {

Settings from_file(const Folder& folder, std::string_view text, Environment environment = {}) {
  environment["COPSE_CONFIG"] = folder.write("copse.conf", text);
  return Settings::load(environment);
}

std::string origin_of(const Settings& settings, std::string_view name) {
  const auto name_of = [](const Settings::Entry& entry) { return entry.assignment.name; };
  return std::ranges::find(settings.entries, name, name_of)->assignment.origin;
}

}  // namespace

TEST_CASE("without settings copse is on and silent") {
  const Settings settings = Settings::load({});
  CHECK_FALSE(settings.disabled);
  CHECK_FALSE(settings.profiling);
  CHECK_FALSE(settings.default_to_mpi);
  CHECK(settings.warnings.empty());
}

TEST_CASE("COPSE_PROFILE is a flag or a path") {
  CHECK(Settings::load({{"COPSE_PROFILE", "1"}}).profile_path.empty());
  CHECK_FALSE(Settings::load({{"COPSE_PROFILE", "0"}}).profiling);
  const Settings settings = Settings::load({{"COPSE_PROFILE", "Out/Run.json"}});
  CHECK(settings.profiling);
  CHECK(settings.profile_path == "Out/Run.json");
}

TEST_CASE("the words for off switch off files, limits and lists too") {
  for (const char* word : {"0", "none", "None", " OFF ", "n", "false", "never", "disabled"}) {
    INFO(word);
    Environment environment;
    for (const char* name : {"PROFILE", "TRACE", "CHECK", "STALL_SECONDS", "LINK_SECONDS",
                             "RANKS_PER_NODE", "PLUGINS", "CONFIG"}) {
      environment[fmt::format("COPSE_{}", name)] = word;
    }
    const Settings settings = Settings::load(environment);
    CHECK_FALSE(settings.is_observing());
    CHECK(settings.profile_path.empty());
    CHECK(settings.plugins.value.empty());
    CHECK(settings.stall_limit.count() == 0);
    CHECK(settings.link_limit.count() == 0);
  }
  const auto cores = [](const char* value) {
    return Settings::load({{"COPSE_PROGRESS", "thread"}, {"COPSE_PROGRESS_CORES", value}})
        .progress_cores;
  };
  CHECK(cores("none").empty());
  CHECK(cores("0") == std::vector{0});
}

TEST_CASE("no word for on, and no mode, becomes a file's name") {
  for (const char* word : {"Y", "true", "enabled", ".TRUE."}) {
    const Settings settings = Settings::load({{"COPSE_PROFILE", word}});
    CHECK(settings.profiling);
    CHECK(settings.profile_path.empty());
    CHECK(error_of([&] { Settings::load({{"COPSE_TRACE", word}}); }) == Has{"name a file"});
  }
  for (const char* name : {"COPSE_PROFILE", "COPSE_TRACE"}) {
    for (const char* word : {"2", "-1", "-", "auto", "stdout"})
      CHECK(error_of([&] { Settings::load({{name, word}}); }) == Has{"write ./"});
  }
  CHECK(Settings::load({{"COPSE_PROFILE", "./none"}}).profile_path == "./none");
  CHECK(error_of([] { Settings::load({{"COPSE_DISABLE", "disabled"}}); }) == Has{"either"});
}

TEST_CASE("a bad value names the variable, the fault and the choices") {
  CHECK(error_of([] { Settings::load({{"COPSE_TRANSPORT", "tcp"}}); }) ==
        "COPSE_TRANSPORT=tcp: no such value 'tcp'. Choices: auto, ofi, mpi");
  CHECK(error_of([] { Settings::load({{"COPSE_RANKS_PER_NODE", "-2"}}); }) ==
        Has{"COPSE_RANKS_PER_NODE=-2: '-2' is not a whole number from 0"});
}

TEST_CASE("an unknown name gets a warning with the nearest known one") {
  const Settings settings = Settings::load({{"COPSE_BCST", "binomial"}});
  REQUIRE(settings.warnings.size() == 1);
  CHECK(settings.warnings[0] == Has{"Did you mean COPSE_BCAST?"});
}

TEST_CASE("the environment overrides the config file, and each value knows its origin") {
  const Folder folder;
  const Settings settings =
      from_file(folder, "# tuned\nCOPSE_DEFAULT=mpi\nCOPSE_RANKS_PER_NODE=2\n",
                {{"COPSE_RANKS_PER_NODE", "4"}});
  CHECK(settings.default_to_mpi);
  CHECK(settings.ranks_per_node == 4);
  CHECK(origin_of(settings, "COPSE_DEFAULT") == folder.path("copse.conf:2"));
  CHECK(origin_of(settings, "COPSE_RANKS_PER_NODE") == "environment");
  CHECK(origin_of(settings, "COPSE_TRANSPORT") == "default");
}

TEST_CASE("config files as people save them read like clean ones") {
  const Folder folder;
  for (const char* text :
       {"COPSE_BCAST=a,b", "\uFEFFCOPSE_BCAST=a,b\r\n\r\n", "# x\rCOPSE_BCAST=a,b\r",
        "export COPSE_BCAST=\"a,b\" # why\n", "  copse_bcast = 'a,b'\n", "COPSE_BCAST=a,b\t# why\n",
        "COPSE_BCAST=old\nCOPSE_BCAST=a,b\n"}) {
    CHECK(from_file(folder, text).rules[index(Op::bcast)].value == "a,b");
  }
}

TEST_CASE("anything else in a config file names its line") {
  const Folder folder;
  for (const char* text : {"\nCOPSE_BCAST\n", "\nPATH=/bin\n", "\nCOPSE_BCAST=\"a\n",
                           "\nCOPSE_BCAST='a' b\n", "\nCOPSE_CONFIG=x\n", "\nCOPSE_DEFAULT=no\n"}) {
    CHECK(error_of([&] { from_file(folder, text); }) == Has{"copse.conf:2: "});
  }
  CHECK(error_of([&] { from_file(folder, std::string("C\0O\0", 4)); }) == Has{"UTF-8"});
  CHECK(error_of([&] { Settings::load({{"COPSE_CONFIG", folder.path("absent")}}); }) ==
        Has{"No such file"});
  CHECK(error_of([&] { Settings::load({{"COPSE_CONFIG", folder.path()}}); }) ==
        Has{"Is a directory"});
  CHECK(error_of([] { Settings::load({{"COPSE_CONFIG", "/dev/zero"}}); }) == Has{"limit of 1MiB"});
}

}  // namespace copse::test
