#include "profile/file.hpp"

#include <nlohmann/json.hpp>

#include "profile/parts.hpp"
#include "support/checks.hpp"
#include "support/made_up_profile.hpp"

namespace copse::test {
namespace {

using namespace profile;

std::string refusal(std::string_view text) {
  return error_of([&] { from_json(text); });
}

Report part_of(int rank, std::uint64_t calls) {
  return {.ranks = 3,
          .is_complete = false,
          .operations = {{{"barrier", "shm"}, {.calls = calls, .ranks = 1}}},
          .by_rank = {{rank}}};
}

}  // namespace

TEST_CASE("a profile comes back from its file as it was") {
  Report report = made_up_profile(5, 2);
  report.is_complete = false;
  report.by_rank[1].last_call = report.sites.begin()->first;
  report.by_rank[1].is_in_last_call = true;
  CHECK(from_json(to_json(report)) == report);
}

TEST_CASE("so does one of all MPI time") {
  Report report = made_up_ring(200, 2);
  report.by_rank[1].awaited[any_rank] = 0.5;
  report.origins["rows"] = report.stacks.begin()->first;
  CHECK(from_json(to_json(report)) == report);
}

TEST_CASE("a profile that version 0.1.0 has stored opens whole") {
  const Report report = read(std::filesystem::path(__FILE__).parent_path() / "stored/0.1.0.json");
  const nlohmann::json stored =
      nlohmann::json::parse(
          read_file(std::filesystem::path(__FILE__).parent_path() / "stored/0.1.0.json"))
          .flatten();
  const nlohmann::json written = nlohmann::json::parse(to_json(report)).flatten();
  REQUIRE(stored.size() > 200);
  for (const auto& [place, value] : stored.items())
    CHECK_MESSAGE(written.at(place) == value, place);
  CHECK_FALSE(report.has_all_mpi_time());
}

TEST_CASE("a name that is no UTF-8 does not spoil the file") {
  const Report report{.ranks = 1, .blocks = {{{"scan", "chain", "", "caf\xe9"}, {}}}};
  CHECK(from_json(to_json(report)).blocks.begin()->first.communicator == "caf\ufffd");
}

TEST_CASE("a file that is cut off anywhere says so") {
  const std::string text = to_json(made_up_profile(1, 0));
  for (std::size_t length = 1; length < text.size() - 1; ++length)
    CHECK(refusal(text.substr(0, length)) == fmt::format("it is cut off after {} bytes", length));
}

TEST_CASE("foreign, newer and damaged files are told apart") {
  CHECK(refusal("") == "it is empty");
  for (const char* foreign : {"@ mpiP", "[1]", "7", R"({"traceEvents": []})"})
    CHECK(refusal(foreign) == Has{"it is not a copse profile"});
  CHECK(refusal(R"({"format": 2})") == Has{"it has format 2, and this copse reads up to 1"});
  const std::string start = R"({"format": 1, "ranks": 2, "collectives": )";
  CHECK(refusal(start + R"([{"op": "scan", "calls": -1}]})") == Has{"damaged: \"calls\""});
  CHECK(refusal(start + R"([7]})") == Has{"damaged: \"op\""});
  CHECK(refusal(start + R"([], "by_rank": [{"rank": 2}]})") == Has{"damaged: \"rank\""});
  for (const auto& [part, name] :
       {std::pair(R"("traffic": [{"from": 0, "to": 2}])", "to"),
        {R"("stacks": [{"op": "send", "callers": [3]}])", "callers"},
        {R"("job": {"command": "app"})", "command"},
        {R"("by_rank": [{"rank": 0, "classes": {"io": -1}}])", "io"},
        {R"("by_rank": [{"rank": 0, "awaited": [{"rank": 9}]}])", "rank"}}) {
    CHECK(refusal(start + "[], " + part + "}") == Has{fmt::format("damaged: \"{}\"", name)});
  }
}

TEST_CASE("deep nesting does not overflow the stack") {
  const std::string nest = std::string(500'000, '[') + std::string(500'000, ']');
  CHECK(refusal(R"({"a": )" + nest + R"(, "b": 1, "c": 2})") == Has{"it is not a copse profile"});
}

TEST_CASE("only the latest job's parts are merged, and they win over an older file") {
  const Folder folder;
  const std::string path = folder.write("run.json", to_json(made_up_profile(2, 0)));
  Part(path, 99, 1).save(part_of(1, 1000));
  Part(path, 100, 2).save(part_of(2, 5));
  Part(path, 100, 0).save(part_of(0, 7));
  folder.write("run.json.parts/notes.txt", "the user's");
  const Report report = read(path);
  CHECK_FALSE(report.is_complete);
  CHECK(total(report.operations).calls == 12);
  CHECK(report.by_rank == std::vector<Rank>{{0}, {2}});

  Part(path, 101, 0).remove();
  CHECK(read(path).is_complete);
  CHECK(read_file(path + ".parts/notes.txt") == "the user's");
}

}  // namespace copse::test
