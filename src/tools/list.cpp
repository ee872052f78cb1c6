#include <fmt/core.h>

#include "base/text.hpp"
#include "coll/rules.hpp"
#include "tools/commands.hpp"

namespace copse::tools {
namespace {

void list_algorithms(Op op, std::string_view indent) {
  for (const coll::Algorithm& algorithm : coll::algorithms_for(op)) {
    const std::string parameters = coll::format_defaults(algorithm);
    fmt::print("{}{:<20}{}{}\n", indent, algorithm.name, algorithm.summary,
               parameters.empty() ? "" : fmt::format(" ({})", parameters));
  }
}

}  // namespace

void list(const std::string& op_name) {
  if (!op_name.empty()) return list_algorithms(parse_op(op_name), "");
  for (const OpTraits& op : all_ops) {
    fmt::print("{}{}: COPSE_{}, by default {}\n", index(op.op) == 0 ? "" : "\n", op.name,
               upper_case(op.name), coll::default_rules(op.op));
    list_algorithms(op.op, "  ");
  }
}

}  // namespace copse::tools
