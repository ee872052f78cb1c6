// Rules that are accepted have a spelling that reads back the same.
#include "coll/rules.hpp"

#include "fuzz/fuzzer.hpp"

void copse::fuzz::try_input(std::string_view input) {
  static const coll::Catalogue catalogue;
  if (input.empty()) return;
  const Op op = all_ops[static_cast<unsigned char>(input.front()) % all_ops.size()].op;
  const std::string spelled = coll::format_rules(coll::parse_rules(catalogue, op, input.substr(1)));
  try {
    require(coll::format_rules(coll::parse_rules(catalogue, op, spelled)) == spelled);
  } catch (const Error&) {
    require(false);
  }
}
