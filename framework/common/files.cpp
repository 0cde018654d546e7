#include "common/files.hpp"

#include "common/error.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "common/units.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>

namespace hopscope {
namespace {

namespace fs = std::filesystem;

// A device or a pipe, such as /dev/stdout, is written in place: a rename would replace it.
bool is_stream(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) && !fs::is_regular_file(path, ignored);
}

// Through a symbolic link it is the link's target that is replaced.
Path target_of(const Path& path) {
  std::error_code error;
  Path target = fs::weakly_canonical(fs::absolute(path), error);
  if (error) refuse("cannot write {}: {}", path.string(), error.message());
  return target;
}

Path create_beside(const Path& target) {
  Path temporary = target.parent_path() / fmt::format(".hopscope.{}.tmp", getpid());
  unlink(temporary.c_str());
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) refuse("cannot write {}: {}", target.string(), std::strerror(errno));
  if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(file, old.st_mode & 0777);
  close(file);
  return temporary;
}

}  // namespace

std::string read_file(const Path& path, uint64_t limit_bytes, uint64_t json_limit_bytes) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) refuse("cannot read {}: {}", path.string(), std::strerror(errno));
  const auto check_size = [&](uint64_t size_bytes) {
    if (size_bytes > limit_bytes)
      refuse("{} is larger than the limit of {}", path.string(),
             human_bytes(static_cast<double>(limit_bytes)));
  };
  struct stat status {};
  fstat(fileno(file.get()), &status);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    if (text.empty()) {
      if (contains(std::string_view(block.data(), 8), "{"))
        limit_bytes = std::max(limit_bytes, json_limit_bytes);
      check_size(static_cast<uint64_t>(status.st_size));
      text.reserve(static_cast<size_t>(status.st_size) + kJsonPaddingBytes);
    }
    check_size(text.size() + count);
    text.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0) refuse("cannot read {}: {}", path.string(), std::strerror(errno));
  return text;
}

std::string read_text(const Path& path, uint64_t limit_bytes, uint64_t json_limit_bytes) {
  std::string text = read_file(path, limit_bytes, json_limit_bytes);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    refuse("{} is UTF-16; save it as UTF-8", path.string());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::string read_system_file(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::string(trim(text.str()));
}

void check_writable(const Path& path, const std::vector<Path>& inputs) {
  std::error_code ignored;
  if (path.filename().empty() || fs::is_directory(path, ignored))
    refuse("cannot write '{}': give a file name, not a folder", path.string());
  for (const Path& input : inputs) {
    if (fs::equivalent(path, input, ignored))
      refuse("{} is an input too; writing it would destroy it", path.string());
  }
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT)
    refuse("cannot write {}: {}", path.string(), std::strerror(errno));
  if (!is_stream(path)) fs::remove(create_beside(target_of(path)));
}

void write_file(const Path& path, const std::function<void(std::ostream&)>& write) {
  const bool in_place = is_stream(path);
  const Path written = in_place ? path : create_beside(target_of(path));
  std::ofstream out(written, std::ios::binary);
  write(out);
  out.close();
  bool good = out.good();
  if (good && !in_place) {
    const int file = open(written.c_str(), O_RDONLY | O_CLOEXEC);
    good = fsync(file) == 0 && std::rename(written.c_str(), target_of(path).c_str()) == 0;
    close(file);
  }
  if (good) return;
  const std::string reason = std::strerror(errno);
  if (!in_place) unlink(written.c_str());
  throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), reason));
}

Path executable_path() { return fs::read_symlink("/proc/self/exe"); }

}  // namespace hopscope
