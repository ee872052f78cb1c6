#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "base/error.hpp"
#include "base/flag_words.h"
#include "copse/arithmetic.hpp"

namespace copse {
namespace {

constexpr std::string_view unit_letters = "kmgt";

// The C library's case functions follow the program's locale, which would differ between ranks.
char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}
char to_upper(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

// Levenshtein's distance, one row at a time.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::optional<std::size_t> unit_bytes(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t rank = unit_letters.find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (rank == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return {};
  return kib << (10 * rank);
}

[[noreturn]] void refuse_choice(std::string_view text, std::span<const std::string_view> choices,
                                std::string_view kind) {
  const auto guess = nearest(text, choices);
  fail(Fault::setting, "no such {} '{}'.{} Choices: {}", kind, trim(text),
       guess ? fmt::format(" Did you mean {}?", *guess) : "", fmt::join(choices, ", "));
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = COPSE_BLANKS;
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string upper_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_upper);
  return result;
}

std::string canonical_name(std::string_view text) {
  std::string name(trim(text));
  std::ranges::transform(name, name.begin(), to_lower);
  std::ranges::replace(name, '-', '_');
  return name;
}

std::optional<std::string_view> nearest(std::string_view text,
                                        std::span<const std::string_view> choices) {
  const std::string name = canonical_name(text);
  std::optional<std::string_view> best;
  std::size_t best_distance = name.size() / 2 + 1;  // beyond this, a guess would only confuse
  for (const std::string_view choice : choices) {
    const std::size_t distance = edit_distance(name, canonical_name(choice));
    if (distance < best_distance) {
      best = choice;
      best_distance = distance;
    }
  }
  return best;
}

std::size_t parse_choice(std::string_view text, std::span<const std::string_view> choices,
                         std::string_view kind) {
  const auto found = std::ranges::find(choices, canonical_name(text));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  refuse_choice(text, choices, kind);
}

Op parse_op(std::string_view text) {
  std::vector<std::string_view> names;
  names.reserve(all_ops.size());
  for (const OpTraits& op : all_ops) names.push_back(op.name);
  return all_ops[parse_choice(text, names, "collective")].op;
}

std::optional<bool> as_flag(std::string_view text) {
  static constexpr std::array off{COPSE_WORDS_FOR_OFF, "disable", "disabled"};
  static constexpr std::array on{COPSE_WORDS_FOR_ON, "enable", "enabled"};
  const std::string word = canonical_name(text);
  if (std::ranges::count(off, word) > 0) return false;
  if (std::ranges::count(on, word) > 0) return true;
  return {};
}

bool parse_flag(std::string_view text) {
  if (const std::optional<bool> flag = as_flag(text)) return *flag;
  static constexpr std::array<std::string_view, 8> common{"0",   "1",  "no",    "yes",
                                                          "off", "on", "false", "true"};
  refuse_choice(text, common, "value");
}

int parse_integer(std::string_view text, int least, int most) {
  text = trim(text);
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < least || value > most) {
    fail(Fault::setting, "'{}' is not a whole number from {} to {}", text, least, most);
  }
  return value;
}

std::size_t parse_bytes(std::string_view text) {
  text = trim(text);
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const auto unit = unit_bytes(canonical_name({end, text.end()}));
  if (error == std::errc::invalid_argument || !unit) {
    fail(Fault::setting,
         "'{}' is not a size. Write a whole number of bytes, K, M, G or T, as in 64K", text);
  }
  std::size_t bytes = 0;
  if (error != std::errc{} || __builtin_mul_overflow(number, *unit, &bytes)) {
    fail(Fault::setting, "the size '{}' does not fit in 64 bits", text);
  }
  return bytes;
}

std::string format_bytes(std::size_t bytes) {
  std::string unit;
  for (const char letter : unit_letters) {
    if (bytes == 0 || bytes % kib != 0) break;
    bytes /= kib;
    unit = to_upper(letter);
  }
  return fmt::format("{}{}", bytes, unit);
}

}  // namespace copse
