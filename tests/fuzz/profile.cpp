// A profile that is accepted can be shown in every way.
#include "fuzz/fuzzer.hpp"
#include "profile/file.hpp"
#include "profile/summary.hpp"
#include "reporting/csv.hpp"
#include "reporting/page.hpp"

void copse::fuzz::try_input(std::string_view input) {
  const profile::Report report = profile::from_json(input);
  profile::to_json(report);
  profile::summarise(report);
  reporting::to_page(report, "title");
  for (const char* const table : {"blocks", "collectives", "sites", "by_rank"})
    reporting::to_csv(report, table);
}
