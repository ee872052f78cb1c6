// Says where the tester was when it met a wrong result, an MPI error, a crash or a hang.
#pragma once

#include <fmt/core.h>
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace copse::test {

// Formatted ahead of need, since signal handlers print it.
struct Whereabouts {
  std::string program;
  std::string activity;
};
inline Whereabouts whereabouts;

inline void report(std::string_view problem) {
  std::array<char, 4096> line{};
  std::size_t length = 0;
  for (const std::string_view part : std::array<std::string_view, 5>{
           whereabouts.program, ": ", problem, "\n  in ", whereabouts.activity}) {
    length += part.copy(line.data() + length, line.size() - 1 - length);
  }
  line[length++] = '\n';
  [[maybe_unused]] const auto written = write(STDERR_FILENO, line.data(), length);
}

[[noreturn]] inline void fail(std::string_view problem) {
  report(problem);
  usleep(100'000);  // An abort can overtake the output in the launcher.
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

inline void require(bool holds, std::string_view problem) {
  if (!holds) fail(problem);
}

inline void enter_program(std::uint64_t seed, std::uint64_t number, int rank) {
  constexpr unsigned patience_seconds = 60;
  alarm(patience_seconds);
  whereabouts = {fmt::format("random_mpi: seed {}, program {}, rank {}", seed, number, rank),
                 "making communicators"};
}

inline void fail_on_error(MPI_Comm*, int* code, ...) {  // NOLINT(readability-non-const-parameter)
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(*code, text.data(), &length);
  fail(text.data());
}

inline void report_accidents() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(fail_on_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);

  std::signal(SIGALRM, [](int) {
    report("no end after a minute");
    sleep(1);  // Lets the other ranks say where they are.
    _exit(1);
  });

  std::signal(SIGABRT, [](int) { report("abort"); });

  // The fault recurs under the previous handler, which may print a backtrace.
  static struct sigaction previous{};
  sigaction(SIGSEGV, nullptr, &previous);
  std::signal(SIGSEGV, [](int) {
    report("segmentation fault");
    sigaction(SIGSEGV, &previous, nullptr);
  });
}

}  // namespace copse::test
