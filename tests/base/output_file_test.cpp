#include "base/output_file.hpp"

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

}  // namespace copse::test
