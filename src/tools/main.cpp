#include <CLI/CLI.hpp>

#include <cstdio>
#include <sstream>

#include "analysis/verifier.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "tools/commands.hpp"

namespace {

using namespace copse::tools;

constexpr int usage_status = 2;

CLI::App& add_verify(CLI::App& app, VerifyOptions& options) {
  CLI::App& command = *app.add_subcommand("verify", "Prove the algorithms right, plug-ins' too");
  command.add_option("collective", options.op, "Only this one's");
  command.add_option("algorithm", options.algorithm, "Only this one");
  options.most_ranks = copse::analysis::default_most_ranks;
  command
      .add_option("--ranks", options.most_ranks, "The most to try. Memory grows with its square")
      ->check(CLI::Range(2, 16'384))
      ->capture_default_str();
  return command;
}

CLI::App& add_explain(CLI::App& app, ExplainOptions& options) {
  CLI::App& command =
      *app.add_subcommand("explain", "Say which algorithm a call gets, and simulate all");
  const CLI::Range ranks(2, 1 << 20);
  command.add_option("collective", options.op, "Such as bcast")->required();
  command.add_option("--ranks", options.ranks, "Of the communicator")->required()->check(ranks);
  command.add_option("--bytes", options.bytes, "Of the vector, or of one block")
      ->capture_default_str();
  command.add_option("--ranks-per-node", options.ranks_per_node, "By default one for each core")
      ->check(CLI::Range(1, 1 << 20));
  command.add_option("--topology", options.topology,
                     "Of a node: an .xml file from lstopo, or such as \"pack:2 l3:8 core:8 pu:1\". "
                     "By default this machine's");
  command.add_option("--root", options.root, "By default 0")->check(CLI::Range(0, 1 << 20));
  command.add_flag("--ordered", options.ordered, "The operator is not commutative");
  command.add_option("--latency", options.latency,
                     "To simulate, such as 2us. By default the settings'");
  command.add_option("--bandwidth", options.bandwidth, "To simulate, such as 100gbit. Likewise");
  command.add_option("--algorithm", options.algorithm,
                     "Draw this, such as knomial/radix=3, not the one picked");
  command.add_flag("--tree", options.tree, "Print its trees, even for more than 24 ranks");
  command.add_option("--svg", options.svg_path, "Draw its rounds into this file");
  return command;
}

CLI::App& add_tune(CLI::App& app, TuneOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "tune",
      "Find the fastest rules for a job's shape. Start it as the job: mpiexec -n 8 copse tune");
  command.option_defaults()->always_capture_default();
  command.add_option("collectives", options.ops, "Only these")->default_str("");
  command.add_option("--from", options.profile, "Tune the calls that weigh most in this profile");
  command.add_option("-o,--output", options.output, "The config file to write");
  command.add_option("--seconds", options.seconds, "The time budget")->check(CLI::Range(1, 86'400));
  command.add_option("--max-bytes", options.most_bytes, "The longest vector or block to time");
  command.add_option("--mpi", options.mpi, "The MPI's library. By default the launcher's");
  return command;
}

CLI::App& add_report(CLI::App& app, ReportOptions& options) {
  CLI::App& command = *app.add_subcommand("report", "Show a profile, or compare two");
  command.add_option("profiles", options.profiles, "What COPSE_PROFILE named")->expected(1, 2);
  command.add_option("--html", options.html_path, "Write a page into this file");
  CLI::Option* const csv =
      command
          .add_option_function<std::string>(
              "--csv", [&options](const std::string& path) { options.csv_path = path; },
              "Print a table, or write it into this file")
          ->expected(0, 1);
  command
      .add_option("--table", options.table,
                  "For --csv: blocks, collectives, sites, stacks, by_rank, classes or traffic")
      ->capture_default_str()
      ->needs(csv);
  return command;
}

int dispatch(int argc, char** argv) {
  CLI::App app("copse runs the collectives of unmodified MPI programs, and profiles them.",
               "copse");
  app.set_version_flag("--version", "copse " COPSE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  mpiexec -n 8 copse run ./app\n"
      "  COPSE_PROFILE=1 COPSE_BCAST=two_tree copse run mpiexec -n 8 ./app\n"
      "  copse report run.json --html run.html\n"
      "  mpiexec -n 8 copse tune\n"
      "  copse launch -n 4 ./app\n"
      "  copse explain bcast --ranks 24 --bytes 1M");

  std::vector<std::string> command;
  CLI::App& run_command = *app.add_subcommand("run", "Run a program, or its launcher, with copse");
  run_command.add_option("command", command, "The program and its arguments")->required();

  int ranks = 0;
  CLI::App& launch_command =
      *app.add_subcommand("launch", "Start a program that uses the C++ API, on this machine");
  launch_command.add_option("-n,--ranks", ranks, "How many processes")
      ->required()
      ->check(CLI::Range(1, 4096));
  launch_command.add_option("command", command, "The program and its arguments")->required();
  launch_command.positionals_at_end();

  std::string op;
  CLI::App& list_command = *app.add_subcommand("list", "List the algorithms and their parameters");
  list_command.add_option("collective", op, "Only this one's, such as bcast");

  const CLI::App& info_command =
      *app.add_subcommand("info", "Show versions, network providers and every setting");

  VerifyOptions verify_options;
  const CLI::App& verify_command = add_verify(app, verify_options);
  ExplainOptions explain_options;
  const CLI::App& explain_command = add_explain(app, explain_options);
  TuneOptions tune_options;
  const CLI::App& tune_command = add_tune(app, tune_options);
  ReportOptions report_options;
  const CLI::App& report_command = add_report(app, report_options);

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
    std::ostringstream text;  // of --help or --version
    const int status = app.exit(error, text);
    fmt::print("{}", text.view());
    return status == 0 ? 0 : usage_status;
  }
  if (run_command) return run(command);
  if (launch_command) return launch(ranks, command);
  if (verify_command) return verify(verify_options);
  if (tune_command) tune(tune_options);
  if (explain_command) {
    explain(explain_options);
  } else if (report_command) {
    report(report_options);
  } else if (list_command) {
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
    const int status = dispatch(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      copse::fail_with_errno("cannot write to the standard output");
    return status;
  } catch (...) {
    const copse::Error error = copse::Error::current();
    copse::notice(error.what());
    return error.fault() == copse::Fault::setting ? usage_status : 1;
  }
}
