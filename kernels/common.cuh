// Comes after the generated preamble and before every kernel.
//
// The preamble defines `real`, `offset_t` (an index within one picture), THREADS, the launch's
// constants, its table types, and `Args`: for each buffer a pointer and a `_stride` between
// pictures, then the tables and the run-time arguments.
//
// A kernel that may get buffers of 16 bits keeps its pointers as `Source` and `Sink`, which halves.cuh then defines.

// Before Volta, a kernel that takes the address of its arguments works on a copy of them.
#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

#define KERNEL(blocks_per_processor) \
    extern "C" __global__ void __launch_bounds__(THREADS, blocks_per_processor) run(const IN_PLACE Args args)

// The start of this block's picture in a buffer.
#define PICTURE(buffer) (args.buffer + blockIdx.y * args.buffer##_stride)

// A table that may have been baked into the module.
#define TABLE(name) name##_table

#define INLINE __device__ __forceinline__

extern __shared__ __align__(16) real shared[];

// Neighbours that one instruction can load or store.
template <int N>
struct alignas(N * sizeof(real) > 16 ? 16 : N * sizeof(real)) Samples {
    real at[N];
};

template <int N>
INLINE Samples<N> load_vector(const real* from) { return *(const Samples<N>*)from; }

template <int N>
INLINE void store_vector(real* to, const Samples<N>& samples) { *(Samples<N>*)to = samples; }

INLINE const void* address_of(const real* pointer) { return pointer; }

// Calls `work` with a plain pointer, so that a whole loop takes one branch where a buffer's type is not a constant.
template <typename T, typename Work>
INLINE void with_type(T* pointer, Work work) { work(pointer); }

// As many samples further on as `bytes` hold of `real`.
template <typename T>
INLINE T* bytes_on(T* pointer, long long bytes) { return (T*)((char*)pointer + bytes); }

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

// `b a | a b c`, as often as it takes.
INLINE int mirrored(int index, int length) {
    while (unsigned(index) >= length) index = index < 0 ? -1 - index : 2 * length - 1 - index;
    return index;
}

// COUNT samples down a mirrored column, from row `top` on.
template <int COUNT>
INLINE void load_mirrored(real* samples, const real* column, int top, int rows, int pitch) {
    if (top >= 0 && top + COUNT <= rows) {
        const real* first = settled(column + (offset_t)top * pitch);
#pragma unroll
        for (int k = 0; k < COUNT; k++) samples[k] = __ldg(first + (offset_t)k * pitch);
    } else {
#pragma unroll
        for (int k = 0; k < COUNT; k++) samples[k] = __ldg(column + (offset_t)mirrored(top + k, rows) * pitch);
    }
}

// An `if` here would become a branch, which doubles the cost of each store.
INLINE void store_if_less(unsigned a, unsigned b, float* to, float value) {
    asm volatile("{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global.f32 [%2], %3;}" ::"r"(a), "r"(b), "l"(to), "f"(value));
}

INLINE void store_if_less(unsigned a, unsigned b, double* to, double value) {
    if (a < b) *to = value;
}

// A kernel that starts early calls the first as soon as it can, and the second before it touches any buffer.
INLINE void let_next_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

INLINE void await_previous() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

INLINE void prefetch(const real* sample) { asm volatile("prefetch.global.L1 [%0];" ::"l"(sample)); }

// One instruction in place of about ten, and within two units of the last place.
INLINE double quick_sqrt(double x) { return sqrt(x); }
INLINE float quick_sqrt(float x) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE double quick_reciprocal(double x) { return 1 / x; }
INLINE float quick_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE int clamped(int index, int length) { return max(0, min(index, length - 1)); }

// `(sum + count / 2) / count`, rounded down.
INLINE int rounded_mean(int sum, int count) {
    const int top = sum + count / 2;
    return top >= 0 ? top / count : ~(~top / count);
}
