#include "base/output_file.hpp"

#include <fcntl.h>

#include "base/posix.hpp"
#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("an output file is checked early, replaced whole, and written through a link") {
  const Folder folder;
  CHECK(error_of([&] { OutputFile(folder.path("absent/run.json")); }) == Has{"No such file"});
  CHECK(error_of([&] { OutputFile(folder.path()); }) == Has{"is a directory"});
  CHECK(error_of([] { OutputFile("/proc/run.json"); }) == Has{"cannot write to /proc/"});
  CHECK(error_of([&] { OutputFile(folder.path(std::string(256, 'n'))); }) == Has{"too long"});
  const std::string longest = folder.path(std::string(255, 'n'));
  OutputFile(longest).write("text");
  CHECK(read_file(longest) == "text");

  const std::string path = folder.write("run.json", "a longer old text");
  OutputFile(path).write("new");
  CHECK(read_file(path) == "new");
  std::filesystem::create_symlink(path, folder.path("link"));
  OutputFile(folder.path("link")).write("newer");
  CHECK(read_file(path) == "newer");
  CHECK(error_of([] { OutputFile("/dev/full").write("text"); }) == Has{"No space left"});
}

TEST_CASE("an output file keeps the links that lead to it, and its permissions") {
  namespace fs = std::filesystem;
  const Folder folder;
  fs::create_directory(folder.path("runs"));
  fs::create_symlink("new.json", folder.path("runs/latest"));
  fs::create_symlink("runs/latest", folder.path("link"));
  OutputFile(folder.path("link")).write("first");
  const fs::perms only_mine = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.path("runs/new.json"), only_mine);
  OutputFile(folder.path("link")).write("second");
  CHECK(read_file(folder.path("runs/new.json")) == "second");
  CHECK(fs::status(folder.path("runs/new.json")).permissions() == only_mine);

  fs::create_symlink("loop", folder.path("loop"));
  CHECK(error_of([&] { OutputFile(folder.path("loop")); }) == Has{"Too many levels"});
}

TEST_CASE("an output file that is named by its descriptor is appended to") {
  const Folder folder;
  const std::string log = folder.write("log", "old ");
  const Descriptor file(open(log.c_str(), O_WRONLY | O_CLOEXEC));
  OutputFile(fmt::format("/dev/fd/{}", file.number())).write("new");
  CHECK(read_file(log) == "old new");
}

}  // namespace copse::test
