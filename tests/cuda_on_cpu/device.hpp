// What kernels.cu needs to compile as plain C++. Its kernels have no barriers, so their threads can run
// one after another.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <functional>

inline thread_local uint3 threadIdx;
inline thread_local uint3 blockIdx;
inline thread_local uint3 blockDim;
inline thread_local uint3 gridDim;

template <class T>
T __ldcv(const T* address) {
  return *address;
}

template <class T>
void __stwt(T* address, T value) {
  *address = value;
}

inline void atomicMin(unsigned long long* address, unsigned long long value) {
  *address = std::min(*address, value);
}

namespace cuda_on_cpu {

uint64_t global_timer_ns();
void enqueue_kernel(cudaStream_t stream, std::function<void()> kernel);

// Stands for kernel<<<blocks, threads, 0, stream>>>.
template <class... Parameters>
auto launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, int /*shared_bytes*/,
            cudaStream_t stream) {
  return [=](Parameters... arguments) {
    enqueue_kernel(stream, [=] {
      gridDim.x = blocks;
      blockDim.x = threads;
      for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) kernel(arguments...);
      }
    });
  };
}

}  // namespace cuda_on_cpu
