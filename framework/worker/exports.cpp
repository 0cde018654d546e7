#include "worker/exports.hpp"

#include <link.h>

#include <cstring>

namespace hopscope {

// Boost.DLL's library_info reads the static symbol table, which says nothing of what is exported
// and which stripped files lack.
Strings exported_symbols(const Path& library) {
  const std::string file = read_file(library, uint64_t{2} << 30);
  const auto read = [&]<class T>(size_t offset, T value) {
    if (offset <= file.size() && sizeof value <= file.size() - offset)
      std::memcpy(&value, file.data() + offset, sizeof value);
    return value;
  };
  const auto header = read(0, ElfW(Ehdr){});
  const auto section = [&](size_t index) {
    return read(header.e_shoff + index * header.e_shentsize, ElfW(Shdr){});
  };
  Strings names;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const ElfW(Shdr) table = section(index);
    for (size_t offset = 0; table.sh_type == SHT_DYNSYM && offset < table.sh_size;
         offset += sizeof(ElfW(Sym))) {
      const auto symbol = read(table.sh_offset + offset, ElfW(Sym){});
      const size_t name = section(table.sh_link).sh_offset + symbol.st_name;
      // The linker's own markers, such as _end, have no size.
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_size > 0 && name < file.size())
        names.emplace_back(file.c_str() + name);
    }
  }
  return names;
}

}  // namespace hopscope
