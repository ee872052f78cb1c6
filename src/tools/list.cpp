#include <fmt/core.h>

#include "base/text.hpp"
#include "coll/rules.hpp"
#include "tools/commands.hpp"

namespace copse::tools {
namespace {

void list_algorithms(std::span<const Algorithm> algorithms, std::string_view indent) {
  for (const Algorithm& algorithm : algorithms) {
    const std::string parameters = coll::format_parameters(algorithm, algorithm.defaults);
    fmt::print("{}{:<20}{}{}\n", indent, algorithm.name, algorithm.summary,
               parameters.empty() ? "" : fmt::format(" ({})", parameters));
  }
}

}  // namespace

void list(const std::string& op_name) {
  const coll::Catalogue catalogue(load_settings());
  if (!op_name.empty()) return list_algorithms(catalogue.of(parse_op(op_name)), "");
  for (const OpTraits& op : all_ops) {
    fmt::print("{}{}: COPSE_{}, by default {}\n", index(op.op) == 0 ? "" : "\n", op.name,
               upper_case(op.name), coll::default_rules(op.op));
    list_algorithms(catalogue.of(op.op), "  ");
  }
}

}  // namespace copse::tools
