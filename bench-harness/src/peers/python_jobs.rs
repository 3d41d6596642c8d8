//! Whole calls of the Python package.

use subband::{Cpu, Cuda, Device};

use super::{Comparison, Options};
use crate::Result;
use crate::workload::Timing;

fn comparison(
    case: String,
    device: &Device,
    side: usize,
    times: Vec<(String, Timing)>,
) -> Comparison {
    Comparison { case, device: device.clone(), size: (side, side), times }
}

pub(super) fn compare(options: &Options) -> Result<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for device in [Cpu::new().open()?].into_iter().chain(Cuda::new().open()) {
        for (job, side) in [("dwt", 8192), ("largest", 4096)] {
            let times =
                options.python("python_jobs", [job, &side.to_string(), &device.info().backend])?;
            comparisons.push(comparison(format!("python-{job}"), &device, side, times));
        }
    }
    Ok(comparisons)
}

pub(super) fn compat(options: &Options) -> Result<Vec<Comparison>> {
    let (cpu, mut comparisons) = (Cpu::new().open()?, Vec::new());
    for function in ["wavedec2", "waverec2"] {
        for side in [32, 256, 2048] {
            let times = options.python("compat", [function, &side.to_string()])?;
            comparisons.push(comparison(format!("compat-{function}"), &cpu, side, times));
        }
    }
    Ok(comparisons)
}
