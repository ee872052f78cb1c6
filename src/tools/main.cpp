#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/log.hpp"
#include "tools/commands.hpp"

namespace {

constexpr int usage_status = 2;

int dispatch(int argc, char** argv) {
  using namespace copse::tools;
  CLI::App app("copse runs the collectives of unmodified MPI programs, and profiles them.",
               "copse");
  app.set_version_flag("--version", "copse " COPSE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  mpiexec -n 8 copse run ./app\n"
      "  COPSE_PROFILE=1 COPSE_BCAST=two_tree copse run mpiexec -n 8 ./app");

  std::vector<std::string> command;
  CLI::App& run_command = *app.add_subcommand("run", "Run a program, or its launcher, with copse");
  run_command.add_option("command", command, "The program and its arguments")->required();

  std::string op;
  CLI::App& list_command = *app.add_subcommand("list", "List the algorithms and their parameters");
  list_command.add_option("collective", op, "Only this one's, such as bcast");

  const CLI::App& info_command =
      *app.add_subcommand("info", "Show versions, network providers and every setting");

  // All that follows `run` belongs to the program, however much it looks like an option of ours.
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() >= 2 && words[0] == "run" && !words[1].starts_with('-')) {
    return run({words.begin() + 1, words.end()});
  }
  if (words.size() >= 3 && words[0] == "run" && words[1] == "--") {
    return run({words.begin() + 2, words.end()});
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  }
  if (run_command) return run(command);
  if (list_command) {
    list(op);
  } else if (info_command) {
    info();
  } else {
    fmt::print("{}", app.help());
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (...) {
    const copse::Error error = copse::Error::current();
    copse::notice(error.what());
    return error.fault() == copse::Fault::setting ? usage_status : 1;
  }
}
