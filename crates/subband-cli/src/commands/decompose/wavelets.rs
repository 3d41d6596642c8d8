//! The options of the wavelet transforms.

use clap::Args;
use subband::{Atrous, Dwt, Extension, ReversibleDwt, Scaling, Swt, Wavelet};

use crate::args::{Pictures, numbers};
use crate::context::Context;

#[derive(Args)]
pub struct DwtArgs {
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    depth: Depth,
    /// zero, constant, symmetric, reflect, periodic, smooth, antisymmetric, antireflect or periodization
    #[arg(long, value_name = "MODE", default_value_t)]
    mode: Extension,
    /// JPEG 2000's lossless 5/3, from integers to integers
    #[arg(long, conflicts_with_all = ["wavelet", "taps", "scaling", "dims", "mode", "precision", "gray"])]
    reversible: bool,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
pub struct SwtArgs {
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    depth: Depth,
    /// periodic (as PyWavelets) or symmetric (the bands keep a mirrored margin)
    #[arg(long, value_name = "MODE", default_value_t = Extension::Periodic)]
    mode: Extension,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
pub struct AtrousArgs {
    #[command(flatten)]
    depth: Depth,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
struct Depth {
    /// The number of levels [1 to 16]
    #[arg(long, value_name = "N", default_value_t = 3)]
    levels: usize,
}

#[derive(Args)]
struct Filters {
    /// haar, dbN, symN, coifN, biorN.M, rbioN.M, cdf5/3 or cdf9/7
    #[arg(long, value_name = "NAME", default_value_t)]
    wavelet: Wavelet,
    /// Your own wavelet, a filter on each line: dec_lo; or dec_lo and rec_lo; or dec_lo, dec_hi, rec_lo and rec_hi
    #[arg(long, value_name = "FILE", value_parser = taps, conflicts_with = "wavelet")]
    taps: Option<Wavelet>,
    /// standard, or half-sum to keep the lowpass in the image's range
    #[arg(long, value_name = "RULE", default_value_t)]
    scaling: Scaling,
    /// 1 takes each row as a signal, 2 each page as an image, and 3 the pages as a volume
    #[arg(long, value_name = "N", default_value_t = 2)]
    dims: usize,
}

fn taps(path: &str) -> Result<Wavelet, numbers::Fault> {
    let mut filters = numbers::rows(path)?;
    // A column of numbers is one filter.
    if filters.iter().all(|filter| filter.len() == 1) {
        filters = vec![filters.concat()];
    }
    Ok(match &filters[..] {
        [dec_lo] => Wavelet::orthogonal(dec_lo),
        [dec_lo, rec_lo] => Wavelet::biorthogonal(dec_lo, rec_lo),
        [a, b, c, d] => Wavelet::from_filters([a, b, c, d].map(Vec::clone)),
        _ => {
            return Err(format!(
                "it has {} filters, one on each line: give 1, 2 or 4",
                filters.len()
            )
            .into());
        }
    }?)
}

impl Filters {
    fn wavelet(&self, context: &Context<'_>) -> Wavelet {
        if self.taps.as_ref().is_some_and(|own| !own.reconstructs()) {
            context.note("these taps do not invert, so `reconstruct` will not give the image back");
        }
        self.taps.as_ref().unwrap_or(&self.wavelet).clone()
    }
}

impl DwtArgs {
    pub fn transform(&self, context: &Context<'_>) -> Dwt {
        Dwt::new(self.filters.wavelet(context), self.depth.levels)
            .with_mode(self.mode)
            .with_scaling(self.filters.scaling)
            .with_dims(self.filters.dims)
    }

    pub fn reversible(&self) -> Option<ReversibleDwt> {
        self.reversible.then(|| ReversibleDwt::new(self.depth.levels))
    }
}

impl SwtArgs {
    pub fn transform(&self, context: &Context<'_>) -> Swt {
        Swt::new(self.filters.wavelet(context), self.depth.levels)
            .with_mode(self.mode)
            .with_scaling(self.filters.scaling)
            .with_dims(self.filters.dims)
    }
}

impl AtrousArgs {
    pub fn transform(&self) -> Atrous {
        Atrous::new(self.depth.levels)
    }
}
