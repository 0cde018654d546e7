#pragma once

#include "driver.hpp"

namespace hopscope::gpu {

// A call into CUDA can itself block for good: a pageable or staged copy on a dead link, or anything that
// waits for stuck work, as allocating memory may. The driver that this returns throws Stuck once a call
// is `patience_s` overdue, and refuses the GPUs of that call for as long as it has not returned.
std::unique_ptr<Driver> watch_calls(std::unique_ptr<Driver> driver, double patience_s);

}  // namespace hopscope::gpu
