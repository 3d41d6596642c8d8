use subband_backend::op::Direction::{self, Merge, Split};
use subband_backend::op::Separable;
use subband_backend::{Bands, Plane, Program, Result, Transform};
use subband_signal::{Bank, Extension, Wavelet};

use crate::Scaling;
use crate::levels::{self, check_bands};
use crate::padding::Size;

/// Mallat's decimated wavelet transform (1989), equal to PyWavelets' `wavedec2`.
///
/// Directions 0, 1 and 2 of each scale are its `cH`, `cV` and `cD`.
#[derive(Debug, Clone, PartialEq)]
pub struct Dwt {
    wavelet: Wavelet,
    levels: usize,
    mode: Extension,
    scaling: Scaling,
}

impl Dwt {
    /// 1 to 16 levels in mode `symmetric`.
    pub fn new(wavelet: Wavelet, levels: usize) -> Self {
        Self { wavelet, levels, mode: Extension::default(), scaling: Scaling::default() }
    }

    /// Chooses how the picture continues past its borders.
    pub fn with_mode(self, mode: Extension) -> Self {
        Self { mode, ..self }
    }

    /// Chooses the scaling.
    pub fn with_scaling(self, scaling: Scaling) -> Self {
        Self { scaling, ..self }
    }

    /// The wavelet.
    pub fn wavelet(&self) -> &Wavelet {
        &self.wavelet
    }

    /// The number of levels.
    pub fn levels(&self) -> usize {
        self.levels
    }

    /// The mode.
    pub fn mode(&self) -> Extension {
        self.mode
    }

    /// The scaling.
    pub fn scaling(&self) -> Scaling {
        self.scaling
    }

    fn push(
        &self,
        program: &mut Program,
        direction: Direction,
        image: Plane,
        bands: &Bands<Plane>,
    ) -> Result<()> {
        check_bands(self, image, bands)?;
        let (bank, extension) = match (direction, self.mode) {
            (Split, mode) => (self.wavelet.analysis(mode), mode),
            (Merge, mode @ Extension::Periodization) => {
                (self.wavelet.synthesis(mode), Extension::Periodic)
            }
            (Merge, mode) => (self.wavelet.synthesis(mode), Extension::Zero),
        };
        let filters = bank.filters().iter().map(|taps| self.scaling.apply(taps, direction));
        let bank = Bank::new(filters.collect(), bank.first())?;
        for level in levels::in_order(program, direction, image, bands, |details| details[0].size())
        {
            program.push(
                Separable::new(direction, bank.clone(), level.fine, level.bands)
                    .extended(extension),
            )?;
        }
        Ok(())
    }
}

impl Transform for Dwt {
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<Size>> {
        levels::check_count(self.levels, "levels")?;
        let half = |side| self.wavelet.band_len(side, self.mode);
        let mut size = (rows, cols);
        let scales = (0..self.levels).map(|_| {
            size = (half(size.0), half(size.1));
            vec![size; 3]
        });
        let scales = scales.collect();
        Ok(Bands::new(Some(size), scales))
    }

    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()> {
        self.push(program, Split, image, bands)
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        self.push(program, Merge, image, bands)
    }
}
