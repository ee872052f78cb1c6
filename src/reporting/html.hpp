#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "profile/words.hpp"

namespace copse::reporting {

// HTML markup. Any other text is escaped on its way into a page.
class Html {
 public:
  Html() = default;

  // Takes text without escaping it. Only for the page's own style and script.
  static Html trusted(std::string markup) { return Html(std::move(markup)); }

  // Like fmt::format, but string arguments are escaped.
  template <std::size_t Length, class... Args>
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): only a literal may be the pattern
  explicit Html(const char (&pattern)[Length], const Args&... args)
      : markup_(fmt::format(fmt::runtime(pattern), embedded(args)...)) {}

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }

  const std::string& markup() const { return markup_; }

 private:
  explicit Html(std::string markup) : markup_(std::move(markup)) {}

  template <class Value>
  static auto embedded(const Value& value) {
    if constexpr (std::is_same_v<Value, Html>) {
      return std::string_view(value.markup_);
    } else if constexpr (std::is_arithmetic_v<Value>) {
      return value;
    } else {
      return escaped(value);
    }
  }

  static std::string escaped(std::string_view text) {
    std::string safe;
    for (const char letter : profile::printable(text)) {
      const bool is_special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
      safe += is_special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
    }
    return safe;
  }

  std::string markup_;
};

}  // namespace copse::reporting
