//! The Python package from PyTorch: on CUDA, or without it on every core.

use subband::{Cpu, Cuda, Extension};

use super::{Comparison, Options, forward_on};
use crate::workload::rotation;
use crate::{Result, cases};

pub(super) fn compare(options: &Options) -> Result<Vec<Comparison>> {
    const SMALL: usize = 16;
    const BATCH: usize = 32;
    const SIDE: usize = 256;
    let (device, name) = match Cuda::new().open() {
        Ok(device) => (device, "cuda"),
        Err(_) => (Cpu::new().open()?, "cpu"),
    };
    let times = |topic: &str, numbers: &[usize]| {
        options.python(topic, numbers.iter().map(usize::to_string).chain([name.into()]))
    };
    let small = cases::dwt("haar", Extension::Periodization, (SMALL, SMALL))?;
    Ok(vec![
        forward_on(&device, "python-call", small, times("torch_call", &[SMALL])?)?,
        Comparison {
            case: format!("dwt-bior4.4-training-{BATCH}x3"),
            device: device.clone(),
            size: (SIDE, SIDE),
            times: times("torch_training", &[BATCH, SIDE, rotation(4 * 3 * BATCH * SIDE * SIDE)])?,
        },
    ])
}
