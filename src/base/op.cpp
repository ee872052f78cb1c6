#include "base/op.hpp"

#include <vector>

#include "base/text.hpp"

namespace copse {

Op parse_op(std::string_view text) {
  std::vector<std::string_view> names;
  names.reserve(all_ops.size());
  for (const OpTraits& op : all_ops) names.push_back(op.name);
  return all_ops.at(parse_choice(text, names, "collective")).op;
}

}  // namespace copse
