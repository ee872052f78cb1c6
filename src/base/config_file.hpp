#pragma once

#include <string>
#include <vector>

namespace copse {

// A variable as the user gave it.
struct Assignment {
  std::string name;
  std::string value;
  std::string origin;  // "environment", "FILE:LINE" or "default"
};

// Reads NAME=value lines. A byte-order mark, CRLF, blank lines, comments, `export`, quotes and
// blanks around '=' are all accepted; anything else is a setting fault that names its line.
std::vector<Assignment> read_config_file(const std::string& path);

}  // namespace copse
