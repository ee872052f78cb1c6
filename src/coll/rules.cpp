#include "coll/rules.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace copse::coll {
namespace {

constexpr std::size_t max_rules = 1000;
constexpr int max_count_parameter = 1024;

struct Parameter {
  std::string_view name;
  std::size_t Parameters::* member;

  bool is_size() const { return member == &Parameters::segment_bytes; }

  std::string format(const Parameters& values) const {
    const std::size_t value = values.*member;
    if (value == Parameters::automatic) return fmt::format("{}=auto", name);
    return fmt::format("{}={}", name, is_size() ? format_bytes(value) : std::to_string(value));
  }
};

std::vector<Parameter> parameters_of(const Algorithm& algorithm) {
  std::vector<Parameter> taken{{"radix", &Parameters::radix},
                               {"segment", &Parameters::segment_bytes},
                               {"window", &Parameters::window}};
  std::erase_if(taken, [&](const Parameter& parameter) {
    return algorithm.defaults.*parameter.member == 0 ||
           (parameter.member == &Parameters::radix && algorithm.has_fixed_radix);
  });
  return taken;
}

std::size_t parse_segment(std::string_view text) {
  return canonical_name(text) == "auto" ? Parameters::automatic : parse_bytes(text);
}

void set_parameter(Rule& rule, std::string_view text) {
  const Algorithm& algorithm = *rule.algorithm;
  const std::vector<Parameter> taken = parameters_of(algorithm);
  if (taken.empty()) fail(Fault::setting, "{} takes no parameters", algorithm.name);
  std::vector<std::string_view> names;
  names.reserve(taken.size());
  for (const Parameter& parameter : taken) names.push_back(parameter.name);

  const std::vector<std::string_view> sides = split(text, '=');
  const Parameter& parameter =
      taken[parse_choice(sides.front(), names, fmt::format("{} parameter", algorithm.name))];
  if (sides.size() != 2) {
    fail(Fault::setting, "{} needs one value, as in {}", parameter.name,
         parameter.format(algorithm.defaults));
  }
  const int least =
      parameter.name == "radix" ? std::min(2, static_cast<int>(algorithm.defaults.radix)) : 1;
  try {
    const std::size_t value = parameter.is_size()
                                  ? parse_segment(sides[1])
                                  : parse_integer(sides[1], least, max_count_parameter);
    if (value == 0) fail(Fault::setting, "it must be at least 1 byte");
    rule.parameters.*parameter.member = value;
  } catch (const Error& cause) {
    fail(Fault::setting, "{}: {}", parameter.name, cause.what());
  }
}

Range parse_range(std::string_view text, std::size_t (*parse)(std::string_view)) {
  const std::vector<std::string_view> ends = split(text, '-');
  if (ends.size() > 2 || trim(text).empty()) {
    fail(Fault::setting, "'{}' is not a range. Write FROM-TO, FROM-, -TO or one value", trim(text));
  }
  Range range;
  if (!trim(ends.front()).empty()) range.least = parse(ends.front());
  if (!trim(ends.back()).empty()) range.most = parse(ends.back());
  if (range.least > range.most) {
    fail(Fault::setting, "the range '{}' is empty. Put the lower end first", trim(text));
  }
  return range;
}

std::size_t parse_ranks(std::string_view text) {
  return parse_integer(text, 0, std::numeric_limits<int>::max());
}

// Removes the part after `mark` from `text`.
std::optional<std::string_view> take_suffix(std::string_view& text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  const std::string_view suffix = text.substr(at + 1);
  text = text.substr(0, at);
  return suffix;
}

Rule parse_rule(const Catalogue& catalogue, Op op, std::string_view text) {
  const auto ranks = take_suffix(text, '@');
  const auto bytes = take_suffix(text, ':');
  const auto parameters = take_suffix(text, '/');
  Rule rule{&catalogue.find(op, text)};
  rule.parameters = rule.algorithm->defaults;
  if (ranks.value_or("").find_first_of(":/") != std::string_view::npos ||
      bytes.value_or("").find('/') != std::string_view::npos) {
    fail(Fault::setting, "the parts are out of order. Write algorithm/parameter=value:bytes@ranks");
  }
  if (parameters) {
    for (const std::string_view parameter : split(*parameters, '/')) set_parameter(rule, parameter);
  }
  if (bytes && traits(op).shape == Shape::unknown) {
    fail(Fault::setting,
         "its rules take no range of bytes, because no length is known to all ranks");
  }
  if (bytes) rule.bytes = parse_range(*bytes, parse_bytes);
  if (ranks) rule.ranks = parse_range(*ranks, parse_ranks);
  return rule;
}

std::string format_range(char mark, Range range, auto format) {
  if (range == Range{}) return "";
  return mark + format(range.least) + '-' + (range.most == Range{}.most ? "" : format(range.most));
}

std::string format_rule(const Rule& rule) {
  std::string text(rule.algorithm->name);
  for (const Parameter& parameter : parameters_of(*rule.algorithm)) {
    if (rule.parameters.*parameter.member != rule.algorithm->defaults.*parameter.member) {
      text += '/' + parameter.format(rule.parameters);
    }
  }
  return text + format_range(':', rule.bytes, format_bytes) +
         format_range('@', rule.ranks, [](std::size_t ranks) { return std::to_string(ranks); });
}

}  // namespace

std::vector<Rule> parse_rules(const Catalogue& catalogue, Op op, std::string_view text) {
  std::vector<Rule> rules;
  for (const std::string_view rule : split(text, ',')) {
    if (trim(rule).empty()) continue;
    if (rules.size() == max_rules) fail(Fault::setting, "more than {} rules", max_rules);
    rules.push_back(parse_rule(catalogue, op, rule));
  }
  return rules;
}

std::string format_rules(std::span<const Rule> rules) {
  std::vector<std::string> parts;
  for (const Rule& rule : rules) parts.push_back(format_rule(rule));
  return fmt::format("{}", fmt::join(parts, ","));
}

std::string format_parameters(const Algorithm& algorithm, const Parameters& values) {
  std::vector<std::string> parts;
  for (const Parameter& parameter : parameters_of(algorithm)) {
    parts.push_back(parameter.format(values));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace copse::coll
