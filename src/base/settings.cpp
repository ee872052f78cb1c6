#include "base/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <functional>

#include "base/text.hpp"
#include "base/topology.hpp"
#include "base/units.hpp"

namespace copse {
namespace {

constexpr std::string_view from_environment = "environment";
constexpr std::string_view from_default = "default";
constexpr std::string_view config_variable = "COPSE_CONFIG";

struct Variable {
  std::string name;
  std::string_view fallback;
  std::string help;
  std::function<void(Settings&, const Assignment&)> apply;
  // What must be the same on all ranks. Null where ranks may differ.
  std::string (*shared_text)(const Settings&) = nullptr;
};

template <auto Member>
std::string text_of(const Settings& settings) {
  return fmt::format("{}", std::invoke(Member, settings));
}

template <auto Member>
void set_text(Settings& settings, const Assignment& given) {
  settings.*Member = given.value;
}

template <auto Member>
void set_flag(Settings& settings, const Assignment& given) {
  settings.*Member = parse_flag(given.value);
}

bool is_second(const Assignment& given, std::string_view first, std::string_view second) {
  return parse_choice(given.value, std::array{first, second}, "value") == 1;
}

// Whether a setting that takes a number, a list or a file is switched off by a word such as "none".
bool is_off(std::string_view value) { return as_flag(value) == false; }

int parse_integer_or_off(const Assignment& given, int most) {
  return is_off(given.value) ? 0 : parse_integer(given.value, 0, most);
}

void set_disabled(Settings& settings, const Assignment& given) {
  const std::string word = canonical_name(given.value);
  if (word.starts_with("enable") || word.starts_with("disable"))
    fail(Fault::setting, "that could mean either. Write 1 to turn copse off, or 0");
  settings.disabled = parse_flag(given.value);
}

// A level, a mode or a stream, as other tools take them, would silently become a file's name.
void require_file_name(const Assignment& given) {
  static constexpr std::array modes{"auto", "default", "all", "stdout", "stderr"};
  if (std::ranges::count(modes, canonical_name(given.value)) > 0 ||
      given.value.find_first_not_of("-0123456789") == std::string::npos) {
    fail(Fault::setting, "that is neither on, off nor a path. For a file of that name, write ./{}",
         given.value);
  }
}

void set_profile(Settings& settings, const Assignment& given) {
  const std::optional<bool> flag = as_flag(given.value);
  settings.profiling = flag.value_or(true);
  if (flag) return;
  require_file_name(given);
  settings.profile_path = given.value;
}

void set_trace(Settings& settings, const Assignment& given) {
  if (given.value.empty() || is_off(given.value)) return;
  if (as_flag(given.value)) fail(Fault::setting, "name a file, as in COPSE_TRACE=trace.json");
  require_file_name(given);
  using Path = std::filesystem::path;
  if (Path(given.value).lexically_normal() == Path(settings.profile_path).lexically_normal())
    fail(Fault::setting, "COPSE_PROFILE names the same file. Give each its own");
  settings.trace_path = given.value;
}

void set_stall_limit(Settings& settings, const Assignment& given) {
  const std::string_view text = is_off(given.value) ? "0" : std::string_view(given.value);
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  const bool is_sane = seconds >= 0 && seconds <= 1e9;
  if (error != std::errc() || end != text.end() || !is_sane)
    fail(Fault::setting, "give a number of seconds, such as 60 or 0.5, or 0 for no limit");
  settings.stall_limit = Seconds(seconds);
  settings.asks_for_stalls = seconds > 0 && given.origin != from_default;
}

void set_stall_abort(Settings& settings, const Assignment& given) {
  settings.aborts_on_stall = parse_flag(given.value);
  if (settings.aborts_on_stall && settings.stall_limit.count() == 0)
    fail(Fault::setting, "it would never act, because COPSE_STALL_SECONDS is 0");
  settings.asks_for_stalls |= settings.aborts_on_stall;
}

void set_gpu(Settings& settings, const Assignment& given) {
  if (canonical_name(given.value) == "auto") return;
  settings.buffer_kinds = parse_flag(given.value) ? BufferKinds::host_or_cuda : BufferKinds::host;
  if (settings.takes_gpu_buffers() && settings.comparing)
    fail(Fault::setting, "COPSE_COMPARE cannot read a GPU's memory");
}

void set_progress_cores(Settings& settings, const Assignment& given) {
  if (given.value.empty() || (given.value != "0" && is_off(given.value))) return;  // 0 is a core
  if (!settings.has_progress_thread)
    fail(Fault::setting, "it would have no effect without COPSE_PROGRESS=thread");
  for (const std::string_view core : split(given.value, ','))
    settings.progress_cores.push_back(parse_integer(core, 0, 1023));
}

void set_transport(Settings& settings, const Assignment& given) {
  constexpr std::array<std::string_view, 3> names{"auto", "ofi", "mpi"};
  settings.transport = static_cast<TransportChoice>(parse_choice(given.value, names, "value"));
}

void set_single_copy(Settings& settings, const Assignment& given) {
  if (canonical_name(given.value) == "auto") return;
  settings.single_copy = parse_flag(given.value) ? SingleCopy::always : SingleCopy::never;
}

std::vector<Variable> general_variables() {
  return {
      {"COPSE_DEFAULT", "auto", "who runs a call that no rule matches: auto (copse) or mpi",
       [](Settings& s, const Assignment& a) { s.default_to_mpi = is_second(a, "auto", "mpi"); },
       text_of<&Settings::default_to_mpi>},
      {"COPSE_DISABLE", "0", "1: do nothing at all", set_disabled},
      {"COPSE_PROFILE", "0", "1: a summary at exit. A path: the profile file as well", set_profile,
       text_of<&Settings::profiling>},
      {"COPSE_STACK_DEPTH", "3", "the frames that name a call's site: 1 to 8",
       [](Settings& s, const Assignment& a) { s.stack_depth = parse_integer(a.value, 1, 8); }},
      {"COPSE_TRACE", "", "a file for a timeline of the calls, in the Chrome trace format",
       set_trace, [](const Settings& s) { return fmt::format("{}", s.trace_path.empty()); }},
      {"COPSE_TRACE_CALLS", "200000", "the most calls in that file, shared equally by the ranks",
       [](Settings& s, const Assignment& a) {
         s.trace_calls = parse_integer(a.value, 1, 5'000'000);
       }},
      {"COPSE_CHECK", "0", "1: stop the job if ranks disagree about a collective",
       set_flag<&Settings::checking>, text_of<&Settings::checking>},
      {"COPSE_STALL_SECONDS", "300", "after so long in one call, say who is missing (0: never)",
       set_stall_limit,
       [](const Settings& s) {
         return fmt::format("{} {}", s.stall_limit.count(), s.asks_for_stalls);
       }},
      {"COPSE_STALL_ABORT", "0", "1: then stop the job", set_stall_abort,
       text_of<&Settings::aborts_on_stall>},
      {"COPSE_COMPARE", "0", "1: run blocking collectives through the MPI too, and compare",
       set_flag<&Settings::comparing>, text_of<&Settings::comparing>},
      {"COPSE_GPU", "auto", "1: buffers may be on a CUDA GPU. 0: all are host memory", set_gpu,
       text_of<&Settings::takes_gpu_buffers>},
      {"COPSE_REPRODUCIBLE", "0", "1: the same bits whatever the length, transport or placement",
       set_flag<&Settings::reproducible>, text_of<&Settings::reproducible>},
      {"COPSE_ELEMENTWISE", "0", "1: the program's own operators may be given parts of a vector",
       set_flag<&Settings::cuts_user_vectors>, text_of<&Settings::cuts_user_vectors>},
      {"COPSE_LATENCY", "", "of a message between nodes, such as 10us, for choosing algorithms",
       [](Settings& s, const Assignment& a) {
         if (!a.value.empty()) s.latency_seconds = parse_seconds(a.value);
       },
       [](const Settings& s) { return fmt::format("{}", s.latency_seconds.value_or(0)); }},
      {"COPSE_BANDWIDTH", "", "of a node's link, such as 10gbit or 1.2GB/s, likewise",
       [](Settings& s, const Assignment& a) {
         if (!a.value.empty()) s.bytes_per_second = parse_rate(a.value);
       },
       [](const Settings& s) { return fmt::format("{}", s.bytes_per_second.value_or(0)); }},
      {"COPSE_PLUGINS", "", "shared libraries with more algorithms, separated by commas",
       [](Settings& s, const Assignment& a) {
         if (!is_off(a.value)) s.plugins = a;
       }},
      {"COPSE_PROGRESS", "auto", "auto, or thread: a worker runs nonblocking calls at once",
       [](Settings& s, const Assignment& a) {
         s.has_progress_thread = is_second(a, "auto", "thread");
       },
       text_of<&Settings::has_progress_thread>},
      {"COPSE_PROGRESS_CORES", "", "a core for that worker, for each rank of a machine: 6,7",
       set_progress_cores},
      {"COPSE_TRANSPORT", "auto", "auto, mpi between nodes, or ofi (libfabric) for everything",
       set_transport,
       [](const Settings& s) { return std::to_string(static_cast<int>(s.transport)); }},
      {"COPSE_SINGLE_COPY", "auto", "1: read long data straight from other ranks. 0: never",
       set_single_copy,
       [](const Settings& s) { return std::to_string(static_cast<int>(s.single_copy)); }},
      {"COPSE_RANKS_PER_NODE", "0", "treat a machine as several nodes of this size (0: as one)",
       [](Settings& s, const Assignment& a) {
         s.ranks_per_node = parse_integer_or_off(a, 1'000'000);
       },
       text_of<&Settings::ranks_per_node>},
      {"COPSE_TOPOLOGY", "",
       "treat each node as having this hwloc topology, with a rank on each core",
       [](Settings& s, const Assignment& a) {
         s.topology = is_off(a.value) ? "" : a.value;
         if (!s.topology.empty()) Topology::cores_of(s.topology);
       },
       text_of<&Settings::topology>},
      {"COPSE_OFI_PROVIDER", "", "the libfabric provider, such as tcp;ofi_rxm",
       [](Settings& s, const Assignment& a) {
         s.ofi_provider = canonical_name(a.value);
         std::erase(s.ofi_provider, ' ');
       },
       text_of<&Settings::ofi_provider>},
      {"COPSE_OFI_INTERFACE", "", "the network interface or libfabric domain, such as ib0",
       set_text<&Settings::ofi_interface>},
      {"COPSE_OFI_REGISTER", "0", "1: register memory even where the provider does not require it",
       set_flag<&Settings::ofi_register>},
      {"COPSE_CONNECT_SECONDS", "20", "how long start-up waits for another node to answer",
       [](Settings& s, const Assignment& a) {
         s.connect_limit = std::chrono::seconds(parse_integer(a.value, 1, 86'400));
       }},
      {"COPSE_LINK_SECONDS", "60", "a node that is silent for so long counts as lost (0: never)",
       [](Settings& s, const Assignment& a) {
         s.link_limit = std::chrono::seconds(parse_integer_or_off(a, 86'400));
       }},
      {std::string(config_variable), "", "a file of NAME=value lines; the environment overrides it",
       [](Settings&, const Assignment&) {}},
  };
}

std::vector<Variable> all_variables() {
  std::vector<Variable> variables = general_variables();
  for (const OpTraits& op : all_ops) {
    variables.push_back({"COPSE_" + upper_case(op.name), "", fmt::format("rules for {}", op.name),
                         [&op](Settings& s, const Assignment& a) { s.rules[index(op.op)] = a; }});
  }
  return variables;
}

// By name. The environment overrides the file, and an empty value counts as none.
std::map<std::string, Assignment> collect(const Environment& environment) {
  std::map<std::string, Assignment> given;
  const auto config = environment.find(std::string(config_variable));
  if (config != environment.end() && !trim(config->second).empty() && !is_off(config->second)) {
    for (const Assignment& line : read_config_file(std::string(trim(config->second)))) {
      if (line.name == config_variable) {
        fail(Fault::setting, "{}: a config file cannot name another", line.origin);
      }
      given[line.name] = line;
    }
  }
  for (const auto& [name, value] : environment) {
    given[name] = {name, std::string(trim(value)), std::string(from_environment)};
  }
  std::erase_if(given, [](const auto& entry) { return trim(entry.second.value).empty(); });
  return given;
}

std::string origin_prefix(const Assignment& assignment) {
  return assignment.origin == from_environment ? "" : assignment.origin + ": ";
}

std::string advice_for(const std::string& unknown, const std::vector<Variable>& known) {
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const Variable& variable : known) names.emplace_back(variable.name);
  const auto guess = nearest(unknown, names);
  return guess ? fmt::format("Did you mean {}?", *guess) : "`copse info` lists them";
}

}  // namespace

std::string variable_named(std::string_view name) {
  std::string variable = upper_case(canonical_name(name));
  if (!variable.starts_with("COPSE_")) variable = fmt::format("COPSE_{}", variable);
  const std::vector<Variable> known = all_variables();
  if (std::ranges::count(known, variable, &Variable::name) == 0)
    fail(Fault::setting, "{} is not a setting. {}", variable, advice_for(variable, known));
  return variable;
}

Environment copse_environment() {
  Environment environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (text.starts_with("COPSE_") && equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

Settings Settings::load(const Environment& environment) {
  const std::vector<Variable> variables = all_variables();
  std::map<std::string, Assignment> given = collect(environment);
  Settings settings;
  for (const Variable& variable : variables) {
    const auto found = given.extract(variable.name);
    const Assignment assignment = found ? found.mapped()
                                        : Assignment{variable.name, std::string(variable.fallback),
                                                     std::string(from_default)};
    try {
      variable.apply(settings, assignment);
    } catch (const Error& cause) {
      blame(assignment, cause);
    }
    settings.entries.push_back({assignment, variable.help});
    if (variable.shared_text != nullptr)
      settings.shared.push_back({variable.name, variable.shared_text(settings)});
  }
  for (const auto& [name, unknown] : given) {
    settings.warnings.push_back(fmt::format("{}{} is not a setting and is ignored. {}",
                                            origin_prefix(unknown), name,
                                            advice_for(name, variables)));
  }
  return settings;
}

Environment Settings::given() const {
  Environment set;
  for (const auto& [assignment, help] : entries) {
    if (assignment.origin != from_default) set.emplace(assignment.name, assignment.value);
  }
  return set;
}

Settings Settings::try_load(const Environment& environment) try {
  return load(environment);
} catch (const Error& cause) {
  Settings defaults = load({});
  defaults.error = cause;
  return defaults;
}

void blame(const Assignment& assignment, const Error& cause) {
  fail(Fault::setting, "{}{}={:.200}: {}", origin_prefix(assignment), assignment.name,
       assignment.value, cause.what());
}

}  // namespace copse
