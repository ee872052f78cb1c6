#include "tools/open_mpi.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace copse::tools {
namespace {

namespace fs = std::filesystem;

// The values of MCA parameters, by name.
using McaValues = std::map<std::string, std::string>;

// The file that exec would start, behind all links. Empty if there is none.
fs::path locate(const std::string& program) {
  std::error_code absent;
  if (program.find('/') != std::string::npos) return fs::canonical(program, absent);
  const char* const search_path = std::getenv("PATH");
  for (const std::string_view folder : split(search_path != nullptr ? search_path : "", ':')) {
    const fs::path candidate = fs::path(folder) / program;
    if (access(candidate.c_str(), X_OK) == 0) return fs::canonical(candidate, absent);
  }
  return {};
}

// The words of `command` that are the values of MCA parameters, by the parameters' names.
std::map<std::string, std::string*> mca_arguments(std::vector<std::string>& command) {
  std::map<std::string, std::string*> arguments;
  for (std::size_t i = 1; i + 1 < command.size(); ++i) {
    const auto is_option = [&](const std::string& name) {
      return command[i] == "-" + name || command[i] == "--" + name;
    };
    if (is_option("tune")) arguments.emplace("mca_base_envar_file_prefix", &command[i + 1]);
    if ((is_option("mca") || is_option("gmca")) && i + 2 < command.size())
      arguments.emplace(command[i + 1], &command[i + 2]);
  }
  return arguments;
}

std::string shell_quoted(std::string_view text) {
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

std::string output_of(const std::string& shell_command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the caller quotes every word
  std::FILE* const pipe = popen(shell_command.c_str(), "re");
  if (pipe == nullptr) fail_with_errno("cannot ask ompi_info");
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  pclose(pipe);
  return output;
}

// The parameters that begin with mca_base, as the launcher will see them. ompi_info reads the same
// variables and files, but no arguments. It puts quotes around a value that has a colon.
McaValues base_parameters(const fs::path& ompi_info,
                          const std::map<std::string, std::string*>& arguments) {
  std::string query = "env";
  for (const auto& [name, value] : arguments)
    query += ' ' + shell_quoted(fmt::format("OMPI_MCA_{}={}", name, *value));
  const std::string output = output_of(
      fmt::format("{} {} --parsable --level 9 --internal --param mca base </dev/null 2>/dev/null",
                  query, shell_quoted(ompi_info.string())));
  McaValues values{{"mca_base_env_list_delimiter", ";"}};
  for (const std::string_view line : split(output, '\n')) {
    // As in mca:mca:base:param:NAME:value:VALUE.
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 7 || fields[5] != "value") continue;
    std::string value(fields[6].begin(), line.end());
    if (fields.size() > 7) value = value.substr(1, value.size() - 2);
    values[std::string(fields[4])] = value;
  }
  return values;
}

// Version 4's -x holds for only one program of a job, and for none of an app file. It has two lists
// that hold for all: mca_base_env_list, and one for the -x lines of parameter files. It refuses the
// first together with -x or the second, so the names join the first only if that is in use.
void export_through_orterun(std::vector<std::string>& command, const fs::path& ompi_info,
                            const std::vector<std::string>& names) {
  const auto arguments = mca_arguments(command);
  McaValues values = base_parameters(ompi_info, arguments);
  const bool has_own_list = !values["mca_base_env_list"].empty();
  const std::string parameter = has_own_list ? "mca_base_env_list" : "mca_base_env_list_internal";
  const std::string delimiter = has_own_list ? values["mca_base_env_list_delimiter"] : ";";
  // A later entry wins, so the user's own values hold.
  std::string list = fmt::format("{}", fmt::join(names, delimiter));
  if (!values[parameter].empty()) list += delimiter + values[parameter];
  if (arguments.contains(parameter)) {
    *arguments.at(parameter) = list;
  } else {
    setenv(("OMPI_MCA_" + parameter).c_str(), list.c_str(), 1);
  }
}

}  // namespace

// Version 4's launcher is a link to orterun. Version 5's is a program beside ompi_info.
void export_through_open_mpi(std::vector<std::string>& command,
                             const std::vector<std::string>& names) {
  const fs::path launcher = locate(command.front());
  const fs::path ompi_info = launcher.parent_path() / "ompi_info";
  if (launcher.filename() == "orterun") {
    export_through_orterun(command, ompi_info, names);
  } else if (launcher.filename() == "mpirun" && fs::exists(ompi_info)) {
    std::vector<std::string> options;
    for (const std::string& name : names) options.insert(options.end(), {"-x", name});
    command.insert(command.begin() + 1, options.begin(), options.end());
  }
}

}  // namespace copse::tools
