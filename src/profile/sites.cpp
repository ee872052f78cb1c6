#include "profile/sites.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "copse/arithmetic.hpp"
#include "profile/stacks.hpp"

namespace copse::profile {
namespace {

using Segment = ElfW(Phdr);

std::string in_hex(const unsigned char* bytes, std::size_t count) {
  return fmt::format("{:02x}", fmt::join(std::span(bytes, count), ""));
}

std::string path_of(const char* module) {
  if (*module != '\0') return module;
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown);
}

std::span<const unsigned char> build_id_of(const dl_phdr_info& module) {
  for (const Segment& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t unit = std::max<std::size_t>(segment.p_align, 4);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* const notes = reinterpret_cast<unsigned char*>(module.dlpi_addr + segment.p_vaddr);
    for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      ElfW(Nhdr) note{};
      std::memcpy(&note, notes + at, sizeof note);
      const std::size_t value = divide_up(at + sizeof note + note.n_namesz, unit) * unit;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU)
        return {notes + value, note.n_descsz};
      at = divide_up(value + note.n_descsz, unit) * unit;
    }
  }
  return {};
}

// Most jobs never need libdw, and it brings five more libraries, so it is loaded at its first use.
void* libdw() {
  static void* const library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
  return library;
}
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define COPSE_DW(function) (reinterpret_cast<decltype(&function)>(dlsym(libdw(), #function)))

// The demangled name, without parameters or the suffix of a copy that the compiler has specialised.
std::string function_name(const std::string& symbol) {
  std::string mangled = symbol.substr(0, symbol.find_first_of(".@"));
  constexpr std::string_view in_module = "_MOD_";  // gfortran's
  if (const std::size_t at = mangled.find(in_module);
      at != std::string::npos && mangled.starts_with("__"))
    return mangled.replace(at, in_module.size(), "::").substr(2);
  if (!mangled.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
  std::string name = plain ? plain.get() : mangled;
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(anonymous)) != std::string::npos;)
    name.erase(at, anonymous.size());
  return name.substr(0, name.find('('));
}

// The innermost inlined function at `address`. Null if the code there is not inlined.
const char* inlined_function(Dwarf_Die* unit, Dwarf_Addr address) {
  Dwarf_Die* scopes = nullptr;
  const int count = COPSE_DW(dwarf_getscopes)(unit, address, &scopes);
  const std::unique_ptr<Dwarf_Die, decltype(&std::free)> owner(scopes, &std::free);
  for (Dwarf_Die& scope : std::span(scopes, std::max(count, 0))) {
    if (COPSE_DW(dwarf_tag)(&scope) == DW_TAG_inlined_subroutine)
      return COPSE_DW(dwarf_diename)(&scope);
  }
  return nullptr;
}

}  // namespace

// The search must not allocate. It runs under a lock of the dynamic linker's, which a heap
// profiler's malloc takes too while it holds its own lock.
Site locate(const void* site) {
  const void* const address = frames_of(site).front();
  if (const Site* const line = line_of(address)) return *line;
  struct Search {
    std::uintptr_t call;
    std::uintptr_t offset = 0;
    std::array<char, PATH_MAX> path{};
    std::array<unsigned char, 256> id{};
    std::size_t id_bytes = 0;
  } search{reinterpret_cast<std::uintptr_t>(address) - 1};
  const auto look_in = [](dl_phdr_info* module, std::size_t, void* state) {
    Search& found = *static_cast<Search*>(state);
    found.offset = found.call - module->dlpi_addr;
    const auto has_it = [&](const Segment& segment) {
      return segment.p_type == PT_LOAD && found.offset - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(std::span(module->dlpi_phdr, module->dlpi_phnum), has_it)) return 0;
    std::string_view(module->dlpi_name).copy(found.path.data(), found.path.size() - 1);
    const std::span<const unsigned char> id = build_id_of(*module);
    found.id_bytes = std::min(id.size(), found.id.size());
    std::copy_n(id.begin(), found.id_bytes, found.id.begin());
    return 1;
  };
  if (dl_iterate_phdr(look_in, &search) == 0) return {};
  return {path_of(search.path.data()), in_hex(search.id.data(), search.id_bytes), search.offset};
}

Key Locator::key_of(const void* site) {
  const auto find = [&](const void* frame) {
    const auto [known, is_new] = known_.try_emplace(frame);
    if (is_new) known->second = locate(frame);
    return known->second;
  };
  const std::span<const void* const> frames = frames_of(site);
  Key key{.site = find(frames.front())};
  for (const void* const frame : frames.subspan(1)) key.callers.push_back(find(frame));
  return key;
}

class Symbols::Module : Immovable {
 public:
  explicit Module(const std::string& path) {
    // Unlike the standard search for debug files, this one never asks a server.
    static const Dwfl_Callbacks callbacks{.find_debuginfo = COPSE_DW(dwfl_build_id_find_debuginfo)};
    session_ = COPSE_DW(dwfl_begin)(&callbacks);
    if (session_ == nullptr) return;
    module_ = COPSE_DW(dwfl_report_elf)(session_, path.c_str(), path.c_str(), -1, 0, true);
    COPSE_DW(dwfl_report_end)(session_, nullptr, nullptr);
    const unsigned char* id = nullptr;
    GElf_Addr unused = 0;
    const int bytes =
        module_ != nullptr ? COPSE_DW(dwfl_module_build_id)(module_, &id, &unused) : 0;
    if (bytes > 0) build_id_ = in_hex(id, bytes);
    if (module_ != nullptr) index_functions();
  }
  ~Module() { COPSE_DW(dwfl_end)(session_); }

  void describe(Site& site) const {
    if (module_ == nullptr || site.build_id != build_id_) return;
    if (const char* const symbol = symbol_at(site.offset)) site.function = function_name(symbol);
    Dwarf_Addr bias = 0;
    Dwarf_Die* const unit = find_unit(site.offset, bias);
    Dwarf_Line* const line =
        unit != nullptr ? COPSE_DW(dwarf_getsrc_die)(unit, site.offset - bias) : nullptr;
    const char* const file =
        line != nullptr ? COPSE_DW(dwarf_linesrc)(line, nullptr, nullptr) : nullptr;
    if (file == nullptr || COPSE_DW(dwarf_lineno)(line, &site.line) != 0) return;
    site.file = file;
    const char* const name = inlined_function(unit, site.offset - bias);
    if (name != nullptr && !std::string_view(name).starts_with("operator(")) site.function = name;
  }

 private:
  struct Function {
    GElf_Addr begin;
    GElf_Xword bytes;
    const char* symbol;
  };

  // libdw would read the whole table again for each address, which takes a large library 1 ms.
  void index_functions() {
    const auto read_symbol = COPSE_DW(dwfl_module_getsym_info);
    for (int left = COPSE_DW(dwfl_module_getsymtab)(module_); left-- > 0;) {
      GElf_Sym entry{};
      GElf_Addr address = 0;
      const char* const name =
          read_symbol(module_, left, &entry, &address, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size > 0)
        functions_.push_back({address, entry.st_size, name});
    }
    std::ranges::stable_sort(functions_, std::greater(), &Function::begin);
  }

  // Null if there is none. Of several names it takes the last in the table, which is not a local
  // one.
  const char* symbol_at(GElf_Addr offset) const {
    const auto found =
        std::ranges::lower_bound(functions_, offset, std::greater(), &Function::begin);
    return found != functions_.end() && offset - found->begin < found->bytes ? found->symbol
                                                                             : nullptr;
  }

  // Clang writes no index from addresses to units.
  Dwarf_Die* find_unit(Dwarf_Addr offset, Dwarf_Addr& bias) const {
    static const auto has_address = COPSE_DW(dwarf_haspc);
    static const auto next_unit = COPSE_DW(dwfl_module_nextcu);
    Dwarf_Die* unit = COPSE_DW(dwfl_module_addrdie)(module_, offset, &bias);
    if (unit != nullptr && has_address(unit, offset - bias) == 1) return unit;
    unit = next_unit(module_, nullptr, &bias);
    while (unit != nullptr && has_address(unit, offset - bias) != 1)
      unit = next_unit(module_, unit, &bias);
    return unit;
  }

  Dwfl* session_ = nullptr;
  Dwfl_Module* module_ = nullptr;
  std::string build_id_;
  std::vector<Function> functions_;  // from the highest address down
};

Symbols::Symbols() = default;
Symbols::~Symbols() = default;

const Site& Symbols::look_up(const Site& site) {
  const auto [known, is_new] = known_.try_emplace(site, site);
  std::error_code absent;
  if (is_new && site.line == 0 && std::filesystem::is_regular_file(site.module, absent) &&
      libdw() != nullptr) {
    std::unique_ptr<Module>& module = modules_[site.module];
    if (!module) module = std::make_unique<Module>(site.module);
    module->describe(known->second);
  }
  return known->second;
}

Key Symbols::look_up(Key key) {
  key.site = look_up(key.site);
  for (Site& caller : key.callers) caller = look_up(caller);
  return key;
}

}  // namespace copse::profile
