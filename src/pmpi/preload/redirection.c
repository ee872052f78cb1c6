#include "pmpi/preload/redirection.h"

#include <string.h>

#include "pmpi/preload/binding_stubs.h"
#include "pmpi/preload/entry_points.h"
#include "pmpi/preload/loader.h"

// The dynamic linker's lock guards these, or else there is only one thread.
static const struct ElfObject* our_library;
static bool has_standard_abi;
static const char* visited_path;
static size_t visited_count;
static unsigned long long unloaded_count;

// The preload's function for a PMPI_ symbol, or null.
static const ElfSymbol* counterpart(const char* name) {
  if (strncmp(name, "PMPI", strlen("PMPI")) != 0) return NULL;
  const ElfSymbol* const ours = copse_elf_find(our_library, name + 1);
  return ours != NULL && ELF64_ST_BIND(ours->st_info) != STB_LOCAL ? ours : NULL;
}

static void redirect(const struct ElfObject* caller, const ElfSymbol* symbol, void** reference) {
  const char* const name = caller->names + symbol->st_name;
  const ElfSymbol* const ours = counterpart(name);
  if (ours == NULL) return;
  void* const stub = copse_find_binding_stub(name + 1);
  void* const function = stub != NULL ? stub : copse_elf_address(our_library, ours->st_value);
  if (!copse_elf_rebind(caller, reference, function)) copse_note_bypass(name + 1, visited_path);
}

static bool takes_requests(const char* name) {
  for (int i = 0; i < entry_point_count; ++i) {
    if (entry_points[i].role == role_request && strcmp(entry_points[i].name, name) == 0)
      return true;
  }
  return false;
}

static int is_tool_with(struct dl_phdr_info* loaded, size_t size, void* name) {
  (void)size;
  const struct ElfObject object = copse_elf_read(loaded);
  return object.base != our_library->base && !is_standard_abi(loaded->dlpi_name) &&
         copse_elf_find(&object, name) != NULL;
}

// A tool behind copse gets the calls that copse passes on, and would hand them back for ever.
static void redirect_if_on_requests(const struct ElfObject* caller, const ElfSymbol* symbol,
                                    void** reference) {
  const char* const name = caller->names + symbol->st_name;
  if (counterpart(name) == NULL || !takes_requests(name + 1)) return;
  if (dl_iterate_phdr(is_tool_with, (void*)(name + 1)) == 0) {
    redirect(caller, symbol, reference);
  } else {
    copse_note_bypass(name + 1, visited_path);
  }
}

static int find_standard_abi(struct dl_phdr_info* loaded, size_t size, void* unused) {
  (void)size, (void)unused;
  return is_standard_abi(loaded->dlpi_name);
}

// New libraries come last in the list. The MPI and the back end mean PMPI when they say so.
static int visit(struct dl_phdr_info* loaded, size_t size, void* counter) {
  (void)size;
  size_t* const position = counter;
  const unsigned long long gone = loaded->dlpi_subs - unloaded_count;
  visited_count = gone < visited_count ? visited_count - gone : 0;
  unloaded_count = loaded->dlpi_subs;
  if ((*position)++ < visited_count) return 0;
  ++visited_count;
  visited_path = loaded->dlpi_name;
  const struct ElfObject object = copse_elf_read(loaded);
  if (copse_elf_find(&object, "PMPI_Init") || copse_elf_find(&object, "copse_interpose")) return 0;
  if (copse_elf_find(&object, "pmpi_init_") || copse_elf_find(&object, "pmpi_init_f08_")) {
    copse_elf_visit_imports(&object, redirect);
  } else if (has_standard_abi) {
    copse_elf_visit_imports(&object, redirect_if_on_requests);
  }
  return 0;
}

void copse_redirect(const struct ElfObject* library) {
  our_library = library;
  has_standard_abi = dl_iterate_phdr(find_standard_abi, NULL) != 0;
  size_t position = 0;
  dl_iterate_phdr(visit, &position);
}
