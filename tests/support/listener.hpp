#pragma once

namespace copse::test {

// The checks that have failed in this process so far. A forked rank's exit status depends on it.
int failed_checks();

// Fails if a test does, or if the filters leave none, or another number than $EXPECTED_CASES.
int run_tests(int argc, char** argv);

}  // namespace copse::test
