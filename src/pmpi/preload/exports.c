// Lets the preload export an entry point only while the program's MPI has it too. Programs such as
// mpi4py ask which functions exist, by weak symbols or dlsym, and must get the MPI's own answer.
//
// The dynamic linker passes over a local symbol, so the preload switches the bindings in its own
// symbol table. It does so at start-up, and again whenever a library is loaded, which may be an MPI
// or its Fortran bindings. Calls never come through here.
//
// Both moments come from __gmon_start__, the profiler's hook. The C runtime gives every library a
// weak reference to it, and calls it before the library's constructors. The first such call is
// start-up. From then on the hook is an indirect function, whose resolver runs while dlopen
// relocates a library: all new libraries are mapped by then, and an MPI is relocated before its
// users. The entry points cannot be indirect functions themselves, because at start-up other
// libraries are relocated before the preload is.
#include <dlfcn.h>

#include "pmpi/preload/elf_object.h"
#include "pmpi/preload/entry_points.h"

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

// Each library of an MPI has MPI_Init in its language. This test keeps dlopen cheap in a process
// that has hundreds of other libraries.
static bool is_mpi_library(const struct ElfObject* object) {
  for (int i = 0; i < entry_point_count; ++i) {
    if (entry_points[i].role == role_init && copse_elf_find(object, entry_points[i].name) != NULL)
      return object->base != preload.base;
  }
  return false;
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

// Exports what the loaded libraries define, beside what `is_exported` has already. One byte changes
// for each symbol, so another thread's lookup sees the change either whole or not at all.
static void update_exports(bool is_exported[entry_point_count]) {
  dl_iterate_phdr(note_definitions, is_exported);
  if (!copse_elf_unprotect(&preload, preload.symbols)) return;
  for (int i = 0; i < entry_point_count; ++i) {
    copse_elf_find(&preload, entry_points[i].name)->st_info =
        ELF64_ST_INFO(is_exported[i] ? STB_GLOBAL : STB_LOCAL, STT_FUNC);
  }
  copse_elf_protect(&preload, preload.symbols);
}

// The program and its first libraries were relocated while the preload still exported everything.
static int clear_weak_references(struct dl_phdr_info* loaded, size_t size, void* unused) {
  (void)size, (void)unused;
  const struct ElfObject object = copse_elf_read(loaded);
  if (object.relocations == NULL || object.symbols == NULL || object.names == NULL) return 0;
  for (size_t i = 0; i < object.relocation_count; ++i) {
    const ElfW(Rela)* const relocation = &object.relocations[i];
    const ElfSymbol* const wanted = &object.symbols[ELF64_R_SYM(relocation->r_info)];
    if (ELF64_ST_BIND(wanted->st_info) != STB_WEAK || wanted->st_shndx != SHN_UNDEF) continue;
    const ElfSymbol* const ours = copse_elf_find(&preload, object.names + wanted->st_name);
    if (ours == NULL || ELF64_ST_BIND(ours->st_info) != STB_LOCAL) continue;
    void** const reference = (void**)copse_elf_address(&object, relocation->r_offset);
    if (*reference != copse_elf_address(&preload, ours->st_value)) continue;
    if (!copse_elf_unprotect(&object, (const void*)reference)) continue;
    *reference = NULL;
    copse_elf_protect(&object, (const void*)reference);
  }
  return 0;
}

typedef void Hook(void);

static void do_nothing(void) {}

static Hook* on_relocation(void) {
  update_exports((bool[entry_point_count]){false});
  return do_nothing;
}

static bool make_hook_indirect(void) {
  if (!copse_elf_unprotect(&preload, preload.symbols)) return false;
  ElfSymbol* const hook = copse_elf_find(&preload, "__gmon_start__");
  hook->st_value = (uintptr_t)on_relocation - preload.base;
  hook->st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
  copse_elf_protect(&preload, preload.symbols);
  return true;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,misc-use-internal-linkage)
__attribute__((visibility("default"))) void __gmon_start__(void) {
  if (preload.symbols != NULL) return;
  dl_iterate_phdr(find_preload, NULL);
  if (!make_hook_indirect()) return;
  update_exports((bool[entry_point_count]){false});
  dl_iterate_phdr(clear_weak_references, NULL);
}

// A program that is built with -pg has a hook of its own, so later libraries go unnoticed. The
// preload then keeps all that one might bring: Fortran's functions, and without an MPI everything.
__attribute__((constructor)) static void start_without_hook(void) {
  if (preload.symbols != NULL || dlsym(RTLD_NEXT, "PMPI_Init") == NULL) return;
  dl_iterate_phdr(find_preload, NULL);
  bool is_kept[entry_point_count];
  for (int i = 0; i < entry_point_count; ++i) is_kept[i] = is_fortran(&entry_points[i]);
  update_exports(is_kept);
  dl_iterate_phdr(clear_weak_references, NULL);
}
