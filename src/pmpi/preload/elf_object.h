// The dynamic symbols and relocations of a program or library that is loaded in this process.
// None of these functions calls the dynamic linker, so they may run while it is at work.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef ElfW(Sym) ElfSymbol;

struct ElfRelocations {
  const ElfW(Rela) * entries;
  size_t count;
};

struct ElfObject {
  uintptr_t base;
  const ElfW(Phdr) * segments;
  size_t segment_count;
  ElfSymbol* symbols;
  const char* names;
  const uint32_t* gnu_hash_table;
  const Elf_Symndx* sysv_hash_table;
  struct ElfRelocations of_data;
  struct ElfRelocations of_calls;  // those that go through the procedure linkage table
};

struct ElfObject copse_elf_read(const struct dl_phdr_info* loaded);

// The address in this process of a place that the object's file gives as `offset`.
void* copse_elf_address(const struct ElfObject* object, uintptr_t offset);

// The object's own definition of `name`, or null.
ElfSymbol* copse_elf_find(const struct ElfObject* object, const char* name);

// Calls `visit` for each place where the object keeps the address of a symbol that it lacks.
typedef void ElfVisitor(const struct ElfObject* object, const ElfSymbol* symbol, void** reference);
void copse_elf_visit_imports(const struct ElfObject* object, ElfVisitor* visit);

// Changes such a reference, even if it is read-only. False if the system refuses.
bool copse_elf_rebind(const struct ElfObject* object, void** reference, void* address);

// Makes the object's segment around `place` writable. False if the system refuses.
bool copse_elf_unprotect(const struct ElfObject* object, const void* place);

// Gives that segment the protection again that the dynamic linker gave it.
void copse_elf_protect(const struct ElfObject* object, const void* place);
