//! A network's feature maps beside a grouped convolution and PyWavelets, and images of 16 bits.

use subband::{Cpu, Cuda};

use super::{Comparison, Options};
use crate::Result;
use crate::cases::MAP_PIXELS;

const WAVELETS: [&str; 2] = ["haar", "db4"];

fn arguments(wavelet: &str, side: usize) -> [String; 3] {
    [wavelet.into(), MAP_PIXELS.div_ceil(side * side).to_string(), side.to_string()]
}

pub(super) fn on_one_core(options: &Options) -> Result<Vec<Comparison>> {
    const SIDE: usize = 14;
    let compare = |wavelet| {
        let (device, case) = (Cpu::new().with_threads(1).open()?, format!("python-maps-{wavelet}"));
        let times = options.python("maps", arguments(wavelet, SIDE))?;
        Ok(Comparison { case, device, size: (SIDE, SIDE), times })
    };
    WAVELETS.into_iter().map(compare).collect()
}

pub(super) fn on_cuda(options: &Options) -> Result<Vec<Comparison>> {
    const LARGE: usize = 8192;
    let (device, mut comparisons) = (Cuda::new().open()?, Vec::new());
    let mut add = |case: String, side: usize, times| {
        comparisons.push(Comparison { case, device: device.clone(), size: (side, side), times });
    };
    for wavelet in WAVELETS {
        for side in [7, 14, 28, 56] {
            let times = options.python("torch_maps", arguments(wavelet, side))?;
            add(format!("torch-maps-{wavelet}"), side, times);
        }
    }
    for wavelet in ["haar", "db4", "bior4.4"] {
        let times = options.python("torch_halves", [wavelet, &LARGE.to_string()])?;
        add(format!("torch-dwt-{wavelet}"), LARGE, times);
    }
    Ok(comparisons)
}
