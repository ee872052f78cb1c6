#define DOCTEST_CONFIG_IMPLEMENT
#include "support/listener.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "support/skip.hpp"

namespace copse::test {
namespace {

constexpr int skip_status = 77;  // SKIP_RETURN_CODE in CMakeLists.txt

std::atomic<int> failures{0};
bool has_skipped = false;

struct FailureCounter : doctest::IReporter {
  explicit FailureCounter(const doctest::ContextOptions&) {}

  void log_assert(const doctest::AssertData& check) override { failures += check.m_failed ? 1 : 0; }
  void log_message(const doctest::MessageData& message) override {
    failures += (message.m_severity & doctest::assertType::is_warn) == 0 ? 1 : 0;
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& run) override {
    const char* const expected = std::getenv("EXPECTED_CASES");
    const unsigned cases = run.numTestCasesPassingFilters;
    if (cases > 0 && (expected == nullptr || std::stoul(expected) == cases)) return;
    std::fprintf(stderr, "the filter has a slip in it: %u cases match\n", cases);
    ++failures;
  }
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};

DOCTEST_REGISTER_LISTENER("failure counter", 0, FailureCounter);

}  // namespace

int failed_checks() { return failures; }

void skip(std::string_view reason) {
  MESSAGE("skipped: ", reason);
  has_skipped = true;
}

int run_tests(int argc, char** argv) {
  doctest::Context context;
  context.setOption("abort-after", 10);
  context.setOption("no-colors", true);  // some launchers give a rank a terminal
  context.applyCommandLine(argc, argv);
  if (context.run() != 0 || failed_checks() > 0) return 1;
  return has_skipped ? skip_status : 0;
}

}  // namespace copse::test
