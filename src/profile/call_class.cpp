#include "profile/call_class.hpp"

#include "base/text.hpp"

namespace copse::profile {

std::string op_of(std::string_view function) {
  function.remove_prefix(function.find('_') + 1);
  if (function.ends_with("_c")) function.remove_suffix(2);
  return canonical_name(function);
}

}  // namespace copse::profile
