// Numbers the kept pieces in their order. A thread takes one label, but with SCANS one block takes all chunks.

#include "pieces.cuh"

KERNEL(1) {
    const Pieces work(args);
#if SCANS
    int* const sums = (int*)shared;
    const int each = (args.chunks + THREADS - 1) / THREADS, first = threadIdx.x * each, end = min(first + each, args.chunks);
    int own = 0, before = 0;
#pragma unroll 8
    for (int chunk = first; chunk < end; chunk++) own += work.totals[chunk];
    sums[threadIdx.x] = own;
    __syncthreads();
#pragma unroll 32
    for (int thread = 0; thread < THREADS; thread++) before += thread < threadIdx.x ? sums[thread] : 0;
    for (int chunk = first; chunk < end; chunk++) {
        const int total = work.totals[chunk];
        work.totals[chunk] = before, before += total;
    }
#else
    const int label = blockIdx.x * THREADS + threadIdx.x;
    const int piece = label < args.count ? work.kept[label] - 1 : -1;
    if (piece < 0) return;
#if MARKS
    atomicOr(work.bits + piece / 32, 1 << piece % 32);
    atomicAdd(work.totals + piece / 1024, 1);
#else
    int region = work.totals[piece / 1024] + __popc(work.bits[piece / 32] & ~(~0u << piece % 32));
#pragma unroll
    for (int n = 0; n < 32; n++) region += n < piece / 32 % 32 ? __popc(work.bits[piece / 1024 * 32 + n]) : 0;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) work.hosts[(offset_t)region * CHANNELS + c] = __ldg(work.means + c * args.samples + piece);
    work.owners[piece] = region, work.states[piece] = 0;
#endif
#endif
}
