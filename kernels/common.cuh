// Comes after the generated preamble and before every kernel.
//
// The preamble defines `real`, `offset_t` (an index within one picture), THREADS, the launch's
// constants, its table types, and `Args`: for each buffer a pointer and a `_stride` between
// pictures, then the tables and the run-time arguments.

#define KERNEL(blocks_per_processor) \
    extern "C" __global__ void __launch_bounds__(THREADS, blocks_per_processor) run(const __grid_constant__ Args args)

// The start of this block's picture in a buffer.
#define PICTURE(buffer) (args.buffer + blockIdx.y * args.buffer##_stride)

#define INLINE __device__ __forceinline__

extern __shared__ real shared[];

// Neighbours that one instruction can load or store.
template <int N>
struct alignas(N * sizeof(real) > 16 ? 16 : N * sizeof(real)) Samples {
    real at[N];
};

INLINE int wrap(int index, int length) {
    const int rest = index % length;
    return rest < 0 ? rest + length : rest;
}

INLINE int next(int index, int length) { return index + 1 == length ? 0 : index + 1; }

// Hides how a thread's pointer came about. Otherwise the compiler merges that sum into each later
// index, and spends three or four instructions on every address in place of one.
template <typename T>
INLINE T* settled(T* pointer) {
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}
