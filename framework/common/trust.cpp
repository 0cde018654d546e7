#include "common/trust.hpp"

#include "common/error.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace hopscope {

void check_trusted(const Path& path) {
  if (geteuid() != 0) return;
  // Whoever owns the program itself is trusted already.
  struct stat program {};
  stat(executable_path().c_str(), &program);
  std::error_code ignored;
  for (Path part : {std::filesystem::absolute(path).lexically_normal(),
                    std::filesystem::weakly_canonical(path, ignored)}) {
    for (bool above = false; part.has_relative_path(); part = part.parent_path(), above = true) {
      struct stat status {};
      if (stat(part.c_str(), &status) != 0) continue;
      // In a sticky folder, such as /tmp, others cannot replace what is not theirs.
      const bool sticky = above && (status.st_mode & S_ISVTX) != 0;
      const bool by_group =
          (status.st_mode & S_IWGRP) != 0 && status.st_gid != 0 && status.st_gid != program.st_gid;
      const bool shared = !sticky && (by_group || (status.st_mode & S_IWOTH) != 0);
      if (shared || (status.st_uid != 0 && status.st_uid != program.st_uid)) {
        refuse("refusing {} as root: other users can write {}; make root its owner and run chmod go-w",
               path.string(), part.string());
      }
    }
  }
}

}  // namespace hopscope
