//! Signals and volumes beside PyWavelets and ptwt.

use subband::{Cpu, Cuda};

use super::{Comparison, Options, forward_on};
use crate::Result;
use crate::cases::{FAMILIES, Size, Work};

/// The dimensions and the wavelet of each family.
const SETTINGS: [(usize, &str); 3] = [(3, "haar"), (3, "bior4.4"), (1, "db4")];

fn arguments((dims, wavelet): (usize, &str), (rows, cols): Size) -> [String; 4] {
    [dims.to_string(), rows.to_string(), cols.to_string(), wavelet.into()]
}

pub(super) fn on_one_core(options: &Options) -> Result<Vec<Comparison>> {
    let cpu = Cpu::new().with_threads(1).open()?;
    let compare = |(number, size): (usize, Size)| {
        let settings @ (dims, wavelet) = SETTINGS[number];
        let times = options.python("dims", arguments(settings, size))?;
        Ok(Comparison {
            case: format!("python-dwt{dims}-{wavelet}"),
            device: cpu.clone(),
            size,
            times,
        })
    };
    [(0, (256, 256)), (1, (256, 256)), (2, (64, 1 << 20)), (2, (1, 1024))]
        .into_iter()
        .map(compare)
        .collect()
}

pub(super) fn on_cuda(options: &Options) -> Result<Vec<Comparison>> {
    let compare = |settings @ (dims, wavelet): (usize, &str)| {
        let name = format!("dwt{dims}-{wavelet}");
        let family = FAMILIES.iter().find(|family| family.name == name).ok_or("it is no case")?;
        let size = family.gpu_sizes[0];
        let times = options.python("torch_dims", arguments(settings, size))?;
        let comparison = forward_on(
            &Cuda::new().open()?,
            &family.case(Work::Forward),
            (family.layout)(size)?,
            times,
        )?;
        Ok(Comparison { size, ..comparison })
    };
    SETTINGS.into_iter().map(compare).collect()
}
