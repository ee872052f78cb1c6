// The page, as Chromium shows it.
#include "reporting/page.hpp"

#include <nlohmann/json.hpp>

#include "support/made_up_profile.hpp"
#include "support/shell.hpp"
#include "support/skip.hpp"

namespace copse::test {
namespace {

// Runs in the page, and leaves what it has seen in its place.
constexpr const char* probe = R"js(<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const sorted = (column) => {
  all("#sites th button")[column].click();
  return texts("#sites td:nth-child(2)").join();
};
const box = (element) => element.getBoundingClientRect();
const seen = {
  title: document.querySelector("h1").textContent,
  foreign: all("img, link, [src], [href]").length + performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  sizes: texts("#sizes tbody th").join(),
  bars: all("#sizes tbody tr:first-child i").map((bar) => box(bar).width),
  cells: all("#waiting .cell").length,
  narrowest: Math.min(...all("#waiting .cell").map((cell) => box(cell).width)),
  marked: texts("#waiting text.late"),
  latest: texts("#late tbody th")[0],
  sites: texts("#sites .site"),
  classes: all("#classes rect.point_to_point").length,
  traffic: texts("#traffic rect title"),
  job: texts("#job td"),
  sorts: [sorted(2), sorted(2), sorted(1)],
};
document.documentElement.textContent = "seen:" + encodeURIComponent(JSON.stringify(seen)) + ":";
</script>)js";

std::string decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1) {
    plain += text[i] == '%'
                 ? static_cast<char>(std::stoi(std::string(text.substr(i + 1, 2)), nullptr, 16))
                 : text[i];
  }
  return plain;
}

nlohmann::json look_at(const profile::Report& report) {
  const Folder folder;
  folder.write("page.html", reporting::to_page(report, odd_name) + probe);
  const Outcome browser = shell(
      fmt::format("HOME=$PWD chromium --headless {} --disable-gpu --no-first-run --no-proxy-server "
                  "--disable-background-networking --disable-component-update "
                  "--host-resolver-rules='MAP * ~NOTFOUND' --window-size=1280,900 --dump-dom "
                  "file://$PWD/page.html",
                  geteuid() == 0 ? "--no-sandbox" : ""),
      folder);
  INFO(browser.err);
  const std::string_view mark = ">seen:";
  REQUIRE(browser.out.find(mark) != std::string::npos);
  const std::string rest = browser.out.substr(browser.out.find(mark) + mark.size());
  return nlohmann::json::parse(decoded(rest.substr(0, rest.find(':'))));
}

}  // namespace

TEST_CASE("the page shows the late rank, sorts its sites, and needs no other file") {
  if (shell("command -v chromium").status != 0) return skip("Chromium is not installed");
  for (const auto& [ranks, late] : {std::pair(4, 2), {1024, 701}}) {
    const nlohmann::json seen = look_at(made_up_profile(ranks, late));
    INFO(seen);
    CHECK(seen["foreign"] == 0);
    CHECK(seen["overflow"] == 0);
    CHECK(seen["title"] == odd_name);
    CHECK(seen["sites"][3].get<std::string>() == Has{odd_name});
    CHECK(seen["sizes"] == "allreduce,alltoall,bcast,barrier");
    CHECK(seen["bars"][1].get<double>() / seen["bars"][0].get<double>() ==
          doctest::Approx(20.0 * (ranks - 1) / ranks).epsilon(0.02));
    CHECK(seen["cells"] == 3 * std::min(ranks, 256));
    CHECK(seen["narrowest"] > 3);
    CHECK(seen["marked"] == std::vector{fmt::format("rank {}", late)});
    CHECK(seen["latest"] == std::to_string(late));
    CHECK(seen["sorts"] == std::vector<std::string>{"barrier,allreduce,alltoall,bcast",
                                                    "bcast,alltoall,allreduce,barrier",
                                                    "allreduce,alltoall,barrier,bcast"});
  }
}

TEST_CASE("the page has each rank's classes and traffic, and stays small for 10,000 ranks") {
  if (shell("command -v chromium").status != 0) return skip("Chromium is not installed");
  profile::Report report = made_up_ring(10'000, 701);
  const nlohmann::json seen = look_at(report);
  CHECK(seen["foreign"] == 0);
  CHECK(seen["overflow"] == 0);
  CHECK(seen["latest"] == "701");
  CHECK(seen["classes"] == 79);
  CHECK(seen["traffic"][1] == "ranks 0-255 to ranks 256-511: 256 B");
  CHECK(seen["job"][0] == "app " + odd_name);
  CHECK(seen["sites"][0].get<std::string>() == Has{"from " + odd_name});
  for (int from = 0; from < report.ranks; from += report.ranks_per_cell()) {
    for (int to = 0; to < report.ranks; to += report.ranks_per_cell())
      report.traffic[{from, to}] = 1;
  }
  CHECK(reporting::to_page(report, "dense").size() < 300'000);
}

TEST_CASE("a run without collectives has a page too") {
  const std::string page = reporting::to_page({.ranks = 1, .by_rank = {{0, "host"}}}, "idle");
  CHECK(page == Has{"no calls whose waiting can be told apart"});
  CHECK_FALSE(page == Has{"nan"});
}

}  // namespace copse::test
