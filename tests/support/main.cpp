#include "support/listener.hpp"
#include "support/seed.hpp"

int main(int argc, char** argv) {
  copse::test::announce_seed();
  return copse::test::run_tests(argc, argv);
}
