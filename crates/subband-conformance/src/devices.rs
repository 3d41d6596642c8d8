//! Every configuration of every backend that the suite runs on.

use std::io::Write;

use subband_backend::{DType, Device, Result};
use subband_cpu::Cpu;
use subband_cuda::Cuda;
use subband_wgpu::Wgpu;

/// A device to test, or why there is none.
pub struct Subject {
    /// The backend, and how it is set up.
    pub name: String,
    /// The device.
    pub device: Result<Device>,
    /// The precisions that it has.
    pub precisions: &'static [DType],
}

/// The configurations of `backend`, which is `cpu`, `cuda` or `wgpu`.
pub fn subjects(backend: &str) -> Vec<Subject> {
    const BOTH: &[DType] = &[DType::F32, DType::F64];
    let subject = |setup: &str, device, precisions| Subject {
        name: format!("{backend} ({setup})"),
        device,
        precisions,
    };
    match backend {
        "cpu" => {
            let levels = Cpu::simd_levels().into_iter();
            let alone = levels.map(|level| {
                subject(level, Cpu::new().with_threads(1).with_simd(level).open(), BOTH)
            });
            alone.chain([subject("5 threads", Cpu::new().with_threads(5).open(), BOTH)]).collect()
        }
        "cuda" => vec![
            subject("as it comes", Cuda::new().open(), BOTH),
            subject("as for huge images", Cuda::new().with_huge_paths().open(), BOTH),
            subject(
                "the same with 48 KiB of shared memory",
                Cuda::new().with_huge_paths().with_shared_bytes(48 << 10).open(),
                BOTH,
            ),
        ],
        "wgpu" => vec![
            subject("subgroups", Wgpu::new().with_subgroups(true).open(), &BOTH[..1]),
            subject(
                "default limits, no subgroups",
                Wgpu::new().with_subgroups(false).with_small_limits(128 << 20).open(),
                &BOTH[..1],
            ),
        ],
        _ => Vec::new(),
    }
}

/// Whether the variable `SUBBAND_REQUIRE` lists `what`.
pub fn is_required(what: &str) -> bool {
    std::env::var("SUBBAND_REQUIRE").is_ok_and(|list| list.split(',').any(|name| name == what))
}

/// Says that `what` is skipped, even where a test's output is captured. It panics instead if that [`is_required`].
pub fn skip(what: &str, reason: impl std::fmt::Display) {
    assert!(!is_required(what), "{what} is required, but {reason}");
    let _ = writeln!(std::io::stderr(), "skipped {what}: {reason}");
}
