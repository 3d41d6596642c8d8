// Buffers of float16, or of bfloat16 if BFLOAT is set. Samples are converted as they are loaded and stored.
// Bit n of HALVES is set if the launch's buffer n is such a one.

INLINE float widened(unsigned short bits) {
    if (BFLOAT) return __uint_as_float(unsigned(bits) << 16);
    float sample;
    asm("cvt.f32.f16 %0, %1;" : "=f"(sample) : "h"(bits));
    return sample;
}

// To the nearest, and ties to even.
INLINE unsigned short narrowed(float sample) {
    unsigned short bits;
#if !BFLOAT
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(sample));
#elif __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(sample));
#else
    const unsigned word = __float_as_uint(sample);
    bits = sample != sample ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16;
#endif
    return bits;
}

// A pointer to either type, so that a kernel's buffers may mix them. The compiler knows which once it has inlined it.
struct Pointer {
    char* at;
    bool half;

    // What it points to.
    struct Sample {
        char* at;
        bool half;

        INLINE operator float() const { return half ? widened(*(unsigned short*)at) : *(float*)at; }

        INLINE void operator=(float sample) const {
            if (half) *(unsigned short*)at = narrowed(sample);
            else *(float*)at = sample;
        }
    };

    Pointer() = default;
    INLINE Pointer(char* at, bool half) : at(at), half(half) {}
    INLINE Pointer(const float* at) : Pointer((char*)at, false) {}
    INLINE Pointer(const unsigned short* at) : Pointer((char*)at, true) {}

    INLINE Pointer operator+(long long samples) const { return {at + samples * (half ? 2 : 4), half}; }
    INLINE Pointer operator-(long long samples) const { return *this + -samples; }
    INLINE Sample operator*() const { return {at, half}; }
    INLINE Sample operator[](long long index) const { return *(*this + index); }
};

using Source = Pointer;
using Sink = Pointer;

#undef PICTURE
#define PICTURE(buffer) Pointer(args.buffer + blockIdx.y * args.buffer##_stride)

INLINE Pointer settled(Pointer pointer) { return {settled(pointer.at), pointer.half}; }

INLINE float __ldg(Pointer from) {
    return from.half ? widened(__ldg((const unsigned short*)from.at)) : __ldg((const float*)from.at);
}

INLINE void __stcs(Pointer to, float sample) {
    if (to.half) __stcs((unsigned short*)to.at, narrowed(sample));
    else __stcs((float*)to.at, sample);
}

template <typename Work>
INLINE void with_type(Pointer pointer, Work work) {
    if (pointer.half) work((unsigned short*)pointer.at);
    else work((float*)pointer.at);
}

INLINE void store_if_less(unsigned a, unsigned b, unsigned short* to, float sample) {
    asm volatile("{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global.b16 [%2], %3;}"
                 ::"r"(a), "r"(b), "l"(to), "h"(narrowed(sample)));
}

INLINE void store_if_less(unsigned a, unsigned b, Pointer to, float sample) {
    with_type(to, [&](auto* typed) { store_if_less(a, b, typed, sample); });
}

INLINE void* address_of(Pointer pointer) { return pointer.at; }

INLINE Pointer bytes_on(Pointer pointer, long long bytes) { return {pointer.at + (pointer.half ? bytes / 2 : bytes), pointer.half}; }

template <int N>
struct alignas(2 * N) Halves {
    unsigned short at[N];
};

template <int N>
INLINE Samples<N> load_vector(Pointer from) {
    if (!from.half) return load_vector<N>((const float*)from.at);
    const Halves<N> halves = *(const Halves<N>*)from.at;
    Samples<N> samples;
#pragma unroll
    for (int n = 0; n < N; n++) samples.at[n] = widened(halves.at[n]);
    return samples;
}

template <int N>
INLINE void store_vector(Pointer to, const Samples<N>& samples) {
    if (!to.half) return store_vector<N>((float*)to.at, samples);
    Halves<N> halves;
#pragma unroll
    for (int n = 0; n < N; n++) halves.at[n] = narrowed(samples.at[n]);
    *(Halves<N>*)to.at = halves;
}
