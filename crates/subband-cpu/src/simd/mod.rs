//! The inner loops, written once for every instruction set.

pub(crate) mod loops;
pub(crate) mod prefetch;
pub(crate) mod rows;

/// As `fearless_simd::dispatch!`, but without SSE4.2: each level is another copy of every kernel to build, and few
/// processors have that one but not AVX2.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:pat => $work:expr) => {
        match $level {
            fearless_simd::Level::Avx512(simd) => $crate::simd::dispatch!(with simd, $simd => $work),
            fearless_simd::Level::Avx2(simd) => $crate::simd::dispatch!(with simd, $simd => $work),
            level => {
                let simd = level.as_sse2().expect("every x86-64 processor has SSE2");
                $crate::simd::dispatch!(with simd, $simd => $work)
            }
        }
    };
    (with $token:ident, $simd:pat => $work:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $work)
    }};
}
#[cfg(target_arch = "x86_64")]
pub(crate) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use fearless_simd::dispatch;
