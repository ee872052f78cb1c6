// copse as an administrator installs it.
#include <cctype>
#include <set>

#include "pmpi/launch.hpp"

namespace copse::test {
namespace {

// Of a command that must succeed.
std::string output_in(const Folder& folder, const std::string& command) {
  const Outcome outcome = shell(command, folder);
  INFO(command, "\n", outcome.out, outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

// The anchors of a page's headings, as GitHub makes them.
std::set<std::string> anchors_of(const std::filesystem::path& page) {
  std::set<std::string> anchors;
  std::ifstream text(page);
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with('#') || line.find(' ') == std::string::npos) continue;
    std::string anchor;
    for (const unsigned char letter : line.substr(line.find(' ') + 1)) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (std::isalnum(letter) != 0 || letter == '_')
        anchor += static_cast<char>(std::tolower(letter));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

}  // namespace

TEST_CASE("the installed manual has no dead link" * doctest::test_suite("package")) {
  const Folder folder;
  output_in(folder, "cmake --install $BUILD --prefix tree");
  std::istringstream links(output_in(
      folder, R"(grep -r -o --include='*.md' '\]([^) ]*)' tree | sed 's/:](/ /; s/)$//')"));
  int count = 0;
  for (std::string page, link; links >> page >> link; ++count) {
    INFO(page, ": ", link);
    const std::size_t hash = link.find('#');
    std::filesystem::path target = folder.path(page);
    if (hash != 0) target.replace_filename(link.substr(0, hash));
    CHECK(exists(target));
    if (hash != std::string::npos) CHECK(anchors_of(target).contains(link.substr(hash + 1)));
  }
  CHECK(count > 50);
}

TEST_CASE("an installed tree works after it has been moved" * doctest::test_suite("package")) {
  const Folder folder;
  const auto output_of = [&](const std::string& command) { return output_in(folder, command); };
  output_of("cmake --install $BUILD --prefix first && mv first moved");
  CHECK(output_of("readelf -d moved/bin/copse moved/lib/*.so moved/lib/copse-tuner | grep -c -F "
                  "$BUILD || true") == "0\n");
  CHECK(output_of("readelf -d moved/lib/libcopse.so") == Has{"soname: [libcopse.so.0]"});

  CHECK(output_of("COPSE_PROFILE=run.json $MPIEXEC -n 2 moved/bin/copse run one_sum") ==
        "sum 2\nsum 2\n");
  CHECK(read_calls(folder.path("run.json")) == Calls{{"allreduce shm_flat", 2}});

  const Has piped{"through 2 stages"};
  CHECK(output_of("cmake -S $SOURCE/tests/package -B user -DCMAKE_PREFIX_PATH=$PWD/moved && cmake "
                  "--build user && moved/bin/copse launch -n 2 user/pipeline") == piped);
  CHECK(
      output_of("export PKG_CONFIG_PATH=moved/lib/pkgconfig LD_LIBRARY_PATH=moved/lib\n"
                "c++ -std=c++20 $SOURCE/examples/pipeline.cpp $(pkg-config --cflags --libs copse)\n"
                "moved/bin/copse launch -n 2 ./a.out") == piped);

  const std::string manual = read_file(folder.path("moved/share/man/man1/copse.1"));
  std::istringstream commands(
      output_of(R"(copse --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z]\+\).*/\1/p')"));
  int count = 0;
  for (std::string command; commands >> command; ++count)
    CHECK(manual == Has{fmt::format(".TP\n.B {}\n", command)});
  CHECK(count >= 8);
}

TEST_CASE("an installed tree works for another user" * doctest::test_suite("package")) {
  if (geteuid() != 0) return skip("only root can become another user");
  const Folder folder;
  output_in(folder, "cmake --install $BUILD --prefix first && mv first moved");
  CHECK(output_in(
            folder,
            "cp $PROGRAMS/one_sum . && chmod -R a+rX . && COPSE_PROFILE=1 setpriv --reuid=nobody "
            "--regid=nogroup --clear-groups $MPIEXEC -n 2 moved/bin/copse run ./one_sum 2>&1") ==
        Has{"allreduce  shm"});
}

TEST_CASE("no library is looked for in the working folder" * doctest::test_suite("package")) {
  const std::string paths = shell("readelf -d $BUILD/bin/copse $BUILD/lib/* | grep 'R.*PATH'").out;
  CHECK(paths == Has{"[$ORIGIN"});
  for (const char* const empty_entry : {"[:", "::", ":]"}) CHECK_FALSE(paths == Has{empty_entry});
}

}  // namespace copse::test
