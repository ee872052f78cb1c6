#include "profile/file.hpp"
#include "support/made_up_profile.hpp"
#include "support/shell.hpp"

namespace copse::test {
namespace {

struct TwoRuns {
  TwoRuns() {
    folder.write("a.json", text);
    folder.write("b.json", profile::to_json(made_up_profile(8, 5)));
  }

  Outcome report(const std::string& words) const { return shell("copse report " + words, folder); }

  Folder folder;
  std::string text = profile::to_json(made_up_profile(4, 2));
};

}  // namespace

TEST_CASE_FIXTURE(TwoRuns, "report summarises, compares and exports") {
  CHECK(report("a.json").out == Has{"Late: rank 2 "});
  CHECK(report("a.json b.json").out == Has{"B: b.json, a profile of 8 ranks"});
  CHECK(report("a.json --html a.html --csv a.csv").status == 0);
  CHECK(read_file(folder.path("a.html")).starts_with("<!DOCTYPE html>"));
  const std::string table = read_file(folder.path("a.csv"));
  CHECK(table.starts_with("op,algorithm,"));
  for (const char* words : {"a.json --csv", "--csv a.json", "a.json --csv -"})
    CHECK(report(words).out == table);
  CHECK(report("a.json --csv --table sites").out == Has{"allreduce,dot,cg.c,41,"});
}

TEST_CASE_FIXTURE(TwoRuns, "report names what is wrong, and overwrites no profile") {
  folder.write("cut.json", text.substr(0, 100));
  for (const auto& [words, message] : {std::pair("", "name a profile"),
                                       {"c.json", "cannot read c.json: No such file"},
                                       {"a.json cut.json", "cannot read cut.json: it is cut off"},
                                       {".", "a folder with no part of a profile"},
                                       {"a.json b.json --html x.html", "take one profile"},
                                       {"a.json --csv --table site", "Did you mean sites?"},
                                       {"a.json --html absent/x.html", "absent/: No such file"},
                                       {"--csv a.json b.json", "a.json looks like a profile"},
                                       {"--html a.json b.json", "a.json looks like a profile"}}) {
    const Outcome outcome = report(words);
    CHECK(outcome.status != 0);
    CHECK(outcome.err == Has{message});
  }
  CHECK(read_file(folder.path("a.json")) == text);
}

TEST_CASE_FIXTURE(TwoRuns, "a failed write ends with its cause, and leaves the old file") {
  for (const char* words : {"a.json", "a.json b.json", "a.json --csv"}) {
    const Outcome outcome = report(fmt::format("{} >/dev/full", words));
    CHECK(outcome.status == 1);
    CHECK(outcome.err == Has{"No space left on device"});
  }
  const std::string old = folder.write("old", "old text");
  std::filesystem::create_symlink("old", folder.path("link"));
  for (const char* command : {"report a.json --csv", "report a.json --html",
                              "explain bcast --ranks 4 --algorithm binomial --svg"}) {
    for (const char* file : {"old", "link"}) {
      INFO(command, " ", file);
      const Outcome outcome = shell(
          fmt::format("(ulimit -f 0; copse {} {} 2>&1; echo status $?) | cat; ls", command, file),
          folder);
      CHECK(outcome.out == Has{"File too large\n"});
      CHECK(outcome.out.ends_with("status 1\na.json\nb.json\nlink\nold\n"));
      CHECK(read_file(old) == "old text");
    }
  }
}

}  // namespace copse::test
