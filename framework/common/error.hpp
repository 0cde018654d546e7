#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace hopscope {

// Bad usage, config or input: the message is for the user, and the exit status is 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace hopscope
