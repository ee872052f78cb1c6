#include "support/listener.hpp"

int main(int argc, char** argv) { return copse::test::run_tests(argc, argv); }
