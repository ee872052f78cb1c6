# Makes two programs from the code in the API's pages: its whole program, and one that runs the rest.
set(text "")
foreach(name api halo)
  set(page ${PROJECT_SOURCE_DIR}/docs/${name}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} more)
  string(APPEND text "${more}")
endforeach()
set(snippets "")
while(text MATCHES "```cpp\n([^`]*)```(.*)")
  set(code "${CMAKE_MATCH_1}")
  set(text "${CMAKE_MATCH_2}")
  if(code MATCHES "int main")
    set(program "${code}")
  else()
    string(APPEND snippets "{\n${code}runtime.quiesce();\n}\n")
  endif()
endwhile()

file(CONFIGURE OUTPUT manual_program.cpp CONTENT "@program@" @ONLY)
file(CONFIGURE OUTPUT manual_snippets.cpp @ONLY CONTENT [[
#undef NDEBUG
#include <cassert>
#include "copse/copse.hpp"

int main() {
  const copse::Runtime runtime;
  const copse::Communicator world = runtime.world();
  const int rank = world.rank();
  const int next = (rank + 1) % world.size();
  const int previous = (rank + world.size() - 1) % world.size();
@snippets@}
]])
foreach(name manual_program manual_snippets)
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE copse)
endforeach()
