#include "reporting/shades.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace copse::reporting {
namespace {

// From cream to dark red, ever darker, so that it also reads in grey.
constexpr std::array<std::array<double, 3>, 4> shades{
    {{255, 247, 232}, {250, 190, 110}, {226, 96, 44}, {120, 24, 28}}};

}  // namespace

std::string shade(double share) {
  const double position = std::clamp(share, 0.0, 1.0) * (shades.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), shades.size() - 2);
  std::string text = "#";
  for (std::size_t i = 0; i < 3; ++i) {
    text +=
        fmt::format("{:02x}", std::lround(std::lerp(shades.at(below)[i], shades.at(below + 1)[i],
                                                    position - static_cast<double>(below))));
  }
  return text;
}

Html shade_ramp() {
  return Html(R"x(<i class="ramp" style="background:linear-gradient(90deg,{},{},{},{})"></i>)x",
              shade(0), shade(1.0 / 3), shade(2.0 / 3), shade(1));
}

}  // namespace copse::reporting
