#include "base/config_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"
#include "copse/arithmetic.hpp"

namespace copse {
namespace {

constexpr std::size_t max_file_bytes = mib;

std::string read_text(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "re"), close);
  std::string text(max_file_bytes + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    fail(Fault::setting, "COPSE_CONFIG={}: cannot read it: {}", path,
         std::generic_category().message(errno));
  }
  if (text.size() > max_file_bytes) {
    fail(Fault::setting, "COPSE_CONFIG={}: larger than the limit of {}iB", path,
         format_bytes(max_file_bytes));
  }
  if (text.find('\0') != std::string::npos) {
    fail(Fault::setting, "COPSE_CONFIG={}: not plain text. Save it as UTF-8", path);
  }
  return text;
}

// Turns Windows' and old Macs' line ends into '\n' and drops a byte-order mark.
std::string plain_lines(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::string plain(text);
  if (plain.find('\n') == std::string::npos) std::ranges::replace(plain, '\r', '\n');
  return plain;
}

// As in a shell, '#' starts a comment only after a blank or a closing quote.
std::string_view parse_value(std::string_view text, const std::string& origin) {
  const std::string_view value = trim(text);
  if (!value.starts_with('"') && !value.starts_with('\'')) {
    return trim(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  }
  const std::size_t closing = value.find(value.front(), 1);
  if (closing == std::string_view::npos) fail(Fault::setting, "{}: a quote is not closed", origin);
  const std::string_view rest = trim(value.substr(closing + 1));
  if (!rest.empty() && !rest.starts_with('#')) {
    fail(Fault::setting, "{}: '{}' follows the closing quote", origin, rest);
  }
  return value.substr(1, closing - 1);
}

Assignment parse_line(std::string_view line, const std::string& origin) {
  if (line.starts_with("export ") || line.starts_with("export\t")) {
    line.remove_prefix(std::string_view("export").size());
  }
  const std::size_t equals = line.find('=');
  const std::string name = upper_case(canonical_name(line.substr(0, equals)));
  if (equals == std::string_view::npos || !name.starts_with("COPSE_")) {
    fail(Fault::setting, "{}: expected COPSE_NAME=value, found '{:.60}'", origin, trim(line));
  }
  return {name, std::string(parse_value(line.substr(equals + 1), origin)), origin};
}

}  // namespace

std::vector<Assignment> read_config_file(const std::string& path) {
  const std::string text = plain_lines(read_text(path));
  std::vector<Assignment> assignments;
  int number = 0;
  for (const std::string_view raw : split(text, '\n')) {
    ++number;
    const std::string_view line = trim(raw);
    if (line.empty() || line.starts_with('#')) continue;
    assignments.push_back(parse_line(line, fmt::format("{}:{}", path, number)));
  }
  return assignments;
}

}  // namespace copse
