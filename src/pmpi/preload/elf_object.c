#include "pmpi/preload/elf_object.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

void* copse_elf_address(const struct ElfObject* object, uintptr_t offset) {
  return (void*)(object->base + offset);  // NOLINT(performance-no-int-to-ptr)
}

// The dynamic linker has added the base to a dynamic section's pointers, unless it is read-only.
static void read_dynamic_section(struct ElfObject* object, const ElfW(Phdr) * section) {
  for (const ElfW(Dyn)* entry = copse_elf_address(object, section->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    const uintptr_t value = entry->d_un.d_val;
    const bool has_base = (section->p_flags & PF_W) != 0 && value >= object->base;
    void* const table = copse_elf_address(object, has_base ? value - object->base : value);
    switch (entry->d_tag) {
      case DT_SYMTAB: object->symbols = table; break;
      case DT_STRTAB: object->names = table; break;
      case DT_GNU_HASH: object->gnu_hash_table = table; break;
      case DT_HASH: object->sysv_hash_table = table; break;
      case DT_RELA: object->of_data.entries = table; break;
      case DT_RELASZ: object->of_data.count = value / sizeof(ElfW(Rela)); break;
      case DT_JMPREL: object->of_calls.entries = table; break;
      case DT_PLTRELSZ: object->of_calls.count = value / sizeof(ElfW(Rela)); break;
      default: break;
    }
  }
}

struct ElfObject copse_elf_read(const struct dl_phdr_info* loaded) {
  struct ElfObject object = {.base = loaded->dlpi_addr,
                             .segments = loaded->dlpi_phdr,
                             .segment_count = loaded->dlpi_phnum};
  for (size_t i = 0; i < object.segment_count; ++i) {
    if (object.segments[i].p_type == PT_DYNAMIC) read_dynamic_section(&object, &object.segments[i]);
  }
  return object;
}

static bool defines(const struct ElfObject* object, size_t index, const char* name) {
  const ElfSymbol* const symbol = &object->symbols[index];
  return symbol->st_shndx != SHN_UNDEF && strcmp(object->names + symbol->st_name, name) == 0;
}

// The table has four words of header, a Bloom filter, the buckets, and the hash of each symbol from
// the first that is defined. The lowest bit of a hash marks the last symbol of its bucket.
static ElfSymbol* find_by_gnu_hash(const struct ElfObject* object, const char* name) {
  const uint32_t* const header = object->gnu_hash_table;
  const uint32_t bucket_count = header[0];
  const uint32_t first_defined = header[1];
  const uint32_t* const buckets = header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof *header);
  const uint32_t* const hashes = buckets + bucket_count;
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + (uint8_t)*letter;
  if (bucket_count == 0) return NULL;
  for (uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF; ++index) {
    const uint32_t other = hashes[index - first_defined];
    if ((other | 1) == (hash | 1) && defines(object, index, name)) return &object->symbols[index];
    if ((other & 1) != 0) break;
  }
  return NULL;
}

// The table has two words of header, the buckets, and for each symbol the next in its bucket.
static ElfSymbol* find_by_sysv_hash(const struct ElfObject* object, const char* name) {
  const Elf_Symndx bucket_count = object->sysv_hash_table[0];
  const Elf_Symndx* const buckets = object->sysv_hash_table + 2;
  const Elf_Symndx* const next = buckets + bucket_count;
  uint32_t hash = 0;
  for (const char* letter = name; *letter != '\0'; ++letter) {
    hash = (hash << 4) + (uint8_t)*letter;
    hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
  }
  if (bucket_count == 0) return NULL;
  for (Elf_Symndx index = buckets[hash % bucket_count]; index != STN_UNDEF; index = next[index]) {
    if (defines(object, index, name)) return &object->symbols[index];
  }
  return NULL;
}

ElfSymbol* copse_elf_find(const struct ElfObject* object, const char* name) {
  if (object->gnu_hash_table != NULL) return find_by_gnu_hash(object, name);
  return object->sysv_hash_table != NULL ? find_by_sysv_hash(object, name) : NULL;
}

static void visit_each(const struct ElfObject* object, struct ElfRelocations relocations,
                       ElfVisitor* visit) {
  for (size_t i = 0; relocations.entries != NULL && i < relocations.count; ++i) {
    const ElfW(Rela)* const relocation = &relocations.entries[i];
    const size_t index = ELF64_R_SYM(relocation->r_info);
    if (index == STN_UNDEF || object->symbols[index].st_shndx != SHN_UNDEF) continue;
    visit(object, &object->symbols[index], (void**)copse_elf_address(object, relocation->r_offset));
  }
}

void copse_elf_visit_imports(const struct ElfObject* object, ElfVisitor* visit) {
  if (object->symbols == NULL || object->names == NULL) return;
  visit_each(object, object->of_data, visit);
  visit_each(object, object->of_calls, visit);
}

static const ElfW(Phdr) *
    segment_around(const struct ElfObject* object, const void* place, ElfW(Word) type) {
  for (size_t i = 0; i < object->segment_count; ++i) {
    const ElfW(Phdr)* const segment = &object->segments[i];
    const uintptr_t offset = (uintptr_t)place - object->base - segment->p_vaddr;
    if (segment->p_type == type && offset < segment->p_memsz) return segment;
  }
  return NULL;
}

// Of the data that is read-only after relocation (RELRO), a last partial page stays writable.
static bool set_protection(const struct ElfObject* object, const void* place, int added) {
  const ElfW(Phdr)* const relro = segment_around(object, place, PT_GNU_RELRO);
  const ElfW(Phdr)* const segment = relro != NULL ? relro : segment_around(object, place, PT_LOAD);
  if (relro == NULL && (segment->p_flags & PF_W) != 0) return true;
  const uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);
  const uintptr_t begin = segment->p_vaddr & page_mask;
  const uintptr_t end = segment->p_vaddr + segment->p_memsz;
  const int protection = PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0) | added;
  // NOLINTNEXTLINE(*MmapWriteExec): some linkers put symbols beside code, which must go on running
  return mprotect(copse_elf_address(object, begin), (relro != NULL ? end & page_mask : end) - begin,
                  protection) == 0;
}

bool copse_elf_unprotect(const struct ElfObject* object, const void* place) {
  return set_protection(object, place, PROT_WRITE);
}

void copse_elf_protect(const struct ElfObject* object, const void* place) {
  set_protection(object, place, 0);
}

bool copse_elf_rebind(const struct ElfObject* object, void** reference, void* address) {
  if (*reference == address) return true;
  if (!copse_elf_unprotect(object, (const void*)reference)) return false;
  *reference = address;
  copse_elf_protect(object, (const void*)reference);
  return true;
}
