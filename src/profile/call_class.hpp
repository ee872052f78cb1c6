// The classes of the MPI calls that copse times but leaves to the MPI.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace copse::profile {

enum class CallClass : std::uint8_t { point_to_point, one_sided, io, communicators };

struct ClassNames {
  const char* key;    // in a profile
  const char* words;  // for people
};
inline constexpr std::array<ClassNames, 4> class_names{{{"point_to_point", "point-to-point"},
                                                        {"one_sided", "one-sided"},
                                                        {"io", "I/O"},
                                                        {"communicators", "communicator"}}};

constexpr const char* key_of(CallClass call_class) {
  return class_names.at(static_cast<std::size_t>(call_class)).key;
}

// The name in a profile of a function such as "MPI_File_write_c": "file_write".
std::string op_of(std::string_view function);

}  // namespace copse::profile
