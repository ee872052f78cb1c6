#pragma once

namespace copse::test {

// So far in this process. A forked rank reports through it.
int failed_checks();

void report_only_failures();

// Fails if a test does, or if the filters leave none.
int run_tests(int argc, char** argv);

}  // namespace copse::test
