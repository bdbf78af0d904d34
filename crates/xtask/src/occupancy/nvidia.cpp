// For each line "SM REGISTERS SHARED BARRIERS THREADS", prints the warps for each SM, and how many
// registers would have to go for more (0 if that does not help). THREADS 0 asks for the best size.
#include <cstdio>
#include <cuda/devices>
#include <cuda_occupancy.h>

static int warps(int sm, int registers, int shared, int barriers, int threads) {
  auto traits = cuda::arch_traits_for(cuda::compute_capability{sm});
  cudaOccDeviceProp device;
  device.computeMajor = sm / 10;
  device.computeMinor = sm % 10;
  device.maxThreadsPerBlock = traits.max_threads_per_block;
  device.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
  device.regsPerBlock = traits.max_registers_per_block;
  device.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
  device.warpSize = traits.warp_size;
  device.sharedMemPerBlock = traits.max_shared_memory_per_block;
  device.sharedMemPerMultiprocessor = traits.max_shared_memory_per_multiprocessor;
  device.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
  device.numSms = 1;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = registers;
  kernel.sharedSizeBytes = shared;
  kernel.numBlockBarriers = barriers;
  cudaOccDeviceState state;
  cudaOccResult result;
  int grid;
  if (!threads && cudaOccMaxPotentialOccupancyBlockSize(&grid, &threads, &device, &kernel, &state)) return -1;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, 0)) return -1;
  return result.activeBlocksPerMultiprocessor * ((threads + 31) / 32);
}

int main() {
  int sm, registers, shared, barriers, threads;
  while (scanf("%d %d %d %d %d", &sm, &registers, &shared, &barriers, &threads) == 5) {
    int now = warps(sm, registers, shared, barriers, threads), fewer = registers;
    while (fewer > 0 && warps(sm, fewer, shared, barriers, threads) <= now) fewer--;
    printf("%d %d\n", now, fewer ? registers - fewer : 0);
  }
}
