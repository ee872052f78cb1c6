#define DOCTEST_CONFIG_IMPLEMENT
#include "support/listener.hpp"

#include <doctest/doctest.h>

#include <atomic>

namespace copse::test {
namespace {

std::atomic<int> failures{0};
bool is_quiet = false;

struct FailureCounter : doctest::IReporter {
  explicit FailureCounter(const doctest::ContextOptions&) {}

  void log_assert(const doctest::AssertData& check) override { failures += check.m_failed ? 1 : 0; }
  void log_message(const doctest::MessageData& message) override {
    failures += (message.m_severity & doctest::assertType::is_warn) == 0 ? 1 : 0;
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& run) override {
    if (run.numTestCasesPassingFilters == 0) ++failures;  // a filter with a slip in it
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

void report_only_failures() { is_quiet = true; }

int run_tests(int argc, char** argv) {
  doctest::Context context;
  context.setOption("abort-after", 10);
  context.setOption("minimal", is_quiet);
  context.setOption("no-colors", true);  // some launchers give a rank a terminal
  context.applyCommandLine(argc, argv);
  return context.run() != 0 || failed_checks() > 0 ? 1 : 0;
}

}  // namespace copse::test
