// Runs the `main` of a module, and so loads its MPI late and privately, as Python does.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  void* const module = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (module == NULL) return 1;
  return (__extension__(int (*)(int, char**)) dlsym(module, "main"))(argc, argv);
}
