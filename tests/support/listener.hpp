#pragma once

namespace copse::test {

// So far in this process. A forked rank reports through it.
int failed_checks();

// Fails if a test does, or if the filters leave none, or another number than $EXPECTED_CASES.
int run_tests(int argc, char** argv);

}  // namespace copse::test
