// A plug-in of another version, whose table must never be read.
#include <cstdlib>

extern "C" int copse_plugin_version() { return 0; }
extern "C" void copse_plugin_table(void*) { std::abort(); }
