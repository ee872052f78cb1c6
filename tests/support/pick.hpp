#pragma once

#include <rapidcheck.h>

namespace copse::test {

// Inside a property: any number in the range, ends included.
inline int pick(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

}  // namespace copse::test
