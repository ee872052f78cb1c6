// Lets the preload export an entry point only while the program's MPI has it too. Programs such as
// mpi4py ask which functions exist, by weak symbols or dlsym, and must get the MPI's own answer.
//
// The dynamic linker passes over a local symbol, so the preload switches the bindings in its own
// symbol table. It does so at start-up, and again whenever a library is loaded, which may be an
// MPI. Calls never come through here.
//
// Both moments come from __gmon_start__, the profiler's hook. The C runtime gives every library a
// weak reference to it, and calls it before the library's constructors. The first such call is
// start-up. From then on the hook is an indirect function, whose resolver runs while dlopen
// relocates a library: all new libraries are mapped by then, and an MPI is relocated before its
// users. The entry points cannot be indirect functions themselves, because at start-up other
// libraries are relocated before the preload is. The hook itself runs once all new libraries are
// relocated, which is the moment to redirect their calls (redirection.h).
#include "pmpi/preload/elf_object.h"
#include "pmpi/preload/entry_points.h"
#include "pmpi/preload/redirection.h"

static struct ElfObject preload;

static int find_preload(struct dl_phdr_info* loaded, size_t size, void* unused) {
  (void)size, (void)unused;
  for (int i = 0; i < loaded->dlpi_phnum; ++i) {
    const ElfW(Phdr)* const segment = &loaded->dlpi_phdr[i];
    if (segment->p_type == PT_DYNAMIC &&
        loaded->dlpi_addr + segment->p_vaddr == (uintptr_t)_DYNAMIC)
      preload = copse_elf_read(loaded);
  }
  return preload.symbols != NULL;
}

// This test keeps dlopen cheap in a process that has hundreds of other libraries.
static bool is_mpi_library(const struct ElfObject* object) {
  return object->base != preload.base && copse_elf_find(object, "MPI_Init") != NULL;
}

static int note_definitions(struct dl_phdr_info* loaded, size_t size, void* flags) {
  (void)size;
  bool* const is_defined = flags;
  const struct ElfObject object = copse_elf_read(loaded);
  if (!is_mpi_library(&object)) return 0;
  for (int i = 0; i < entry_point_count; ++i) {
    if (copse_elf_find(&object, entry_points[i].name) != NULL) is_defined[i] = true;
  }
  return 0;
}

static int hash_mpi_libraries(struct dl_phdr_info* loaded, size_t size, void* state) {
  (void)size;
  uintptr_t* const hash = state;
  const struct ElfObject object = copse_elf_read(loaded);
  if (is_mpi_library(&object)) *hash = 31 * (31 * *hash + object.base) + (uintptr_t)object.names;
  return 0;
}

// Exports what the loaded libraries define. One byte changes for each symbol, so another thread's
// lookup sees the change either whole or not at all.
static void update_exports(void) {
  static uintptr_t last_hash;
  uintptr_t hash = 1;
  dl_iterate_phdr(hash_mpi_libraries, &hash);
  if (hash == last_hash) return;
  last_hash = hash;
  bool is_exported[entry_point_count] = {false};
  dl_iterate_phdr(note_definitions, is_exported);
  if (!copse_elf_unprotect(&preload, preload.symbols)) return;
  for (int i = 0; i < entry_point_count; ++i) {
    copse_elf_find(&preload, entry_points[i].name)->st_info =
        ELF64_ST_INFO(is_exported[i] ? STB_GLOBAL : STB_LOCAL, STT_FUNC);
  }
  copse_elf_protect(&preload, preload.symbols);
}

static void clear_if_withdrawn(const struct ElfObject* object, const ElfSymbol* wanted,
                               void** reference) {
  if (ELF64_ST_BIND(wanted->st_info) != STB_WEAK) return;
  const ElfSymbol* const ours = copse_elf_find(&preload, object->names + wanted->st_name);
  if (ours != NULL && ELF64_ST_BIND(ours->st_info) == STB_LOCAL &&
      *reference == copse_elf_address(&preload, ours->st_value))
    copse_elf_rebind(object, reference, NULL);
}

// The program and its first libraries were relocated while the preload still exported everything.
static int clear_weak_references(struct dl_phdr_info* loaded, size_t size, void* unused) {
  (void)size, (void)unused;
  const struct ElfObject object = copse_elf_read(loaded);
  copse_elf_visit_imports(&object, clear_if_withdrawn);
  return 0;
}

typedef void Hook(void);

static void after_relocation(void) { copse_redirect(&preload); }

static Hook* on_relocation(void) {
  update_exports();
  return after_relocation;
}

static bool make_hook_indirect(void) {
  if (!copse_elf_unprotect(&preload, preload.symbols)) return false;
  ElfSymbol* const hook = copse_elf_find(&preload, "__gmon_start__");
  hook->st_value = (uintptr_t)on_relocation - preload.base;
  hook->st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
  copse_elf_protect(&preload, preload.symbols);
  return true;
}

// A program that is built with -pg has a hook of its own. It calls that itself, and a second call
// does nothing, so later libraries can have the preload's.
static int withdraw_other_hook(struct dl_phdr_info* loaded, size_t size, void* unused) {
  (void)size, (void)unused;
  const struct ElfObject object = copse_elf_read(loaded);
  ElfSymbol* const hook = copse_elf_find(&object, "__gmon_start__");
  if (hook == NULL || object.base == preload.base || !copse_elf_unprotect(&object, hook)) return 0;
  hook->st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
  copse_elf_protect(&object, hook);
  return 0;
}

// It is a constructor too, for a process in which another hook has taken all calls.
__attribute__((constructor)) static void start(void) {
  if (preload.symbols != NULL) return;
  dl_iterate_phdr(find_preload, NULL);
  if (make_hook_indirect()) {
    dl_iterate_phdr(withdraw_other_hook, NULL);
    update_exports();
    dl_iterate_phdr(clear_weak_references, NULL);
  }
  after_relocation();
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,misc-use-internal-linkage)
__attribute__((visibility("default"))) void __gmon_start__(void) { start(); }
