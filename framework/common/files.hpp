#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace hopscope {

using Path = std::filesystem::path;

// A user's file, or standard input for "-". Throws InputError, also past `limit_bytes`; for one
// that starts as a JSON object, `json_limit_bytes` holds if it is larger.
std::string read_file(const Path& path, uint64_t limit_bytes, uint64_t json_limit_bytes = 0);
// As UTF-8 without a byte order mark. Throws InputError for UTF-16.
std::string read_text(const Path& path, uint64_t limit_bytes, uint64_t json_limit_bytes = 0);
// A file of /proc or /sys, trimmed; empty if it cannot be read.
std::string read_system_file(const Path& path);

// Throws InputError unless write_file can be expected to work and will destroy none of `inputs`.
void check_writable(const Path& path, const std::vector<Path>& inputs = {});
// Readers see the old file or the whole new one, never a part.
void write_file(const Path& path, const std::function<void(std::ostream&)>& write);

Path executable_path();
inline Path install_prefix() { return executable_path().parent_path().parent_path(); }

}  // namespace hopscope
