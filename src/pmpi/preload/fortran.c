#include "pmpi/preload/fortran.h"

#include <string.h>

#include "pmpi/preload/loader.h"

static const struct ElfObject* target;
static const char* visited_path;

// A library that also has the C functions may call those for its own ends.
static bool is_fortran_binding(const struct ElfObject* object) {
  return (copse_elf_find(object, "pmpi_init_") != NULL ||
          copse_elf_find(object, "pmpi_init_f08_") != NULL) &&
         copse_elf_find(object, "PMPI_Init") == NULL;
}

static void redirect(const struct ElfObject* binding, const ElfSymbol* symbol, void** reference) {
  const char* const name = binding->names + symbol->st_name;
  if (strncmp(name, "PMPI", strlen("PMPI")) != 0) return;
  const ElfSymbol* const ours = copse_elf_find(target, name + 1);
  if (ours == NULL || ELF64_ST_BIND(ours->st_info) == STB_LOCAL) return;
  if (!copse_elf_rebind(binding, reference, copse_elf_address(target, ours->st_value)))
    copse_note_bypass(name + 1, visited_path);
}

static int redirect_if_binding(struct dl_phdr_info* loaded, size_t size, void* unused) {
  (void)size, (void)unused;
  const struct ElfObject object = copse_elf_read(loaded);
  visited_path = loaded->dlpi_name;
  if (is_fortran_binding(&object)) copse_elf_visit_imports(&object, redirect);
  return 0;
}

void copse_redirect_fortran(const struct ElfObject* preload) {
  target = preload;
  dl_iterate_phdr(redirect_if_binding, NULL);
}
