use subband_backend::op::Direction::{self, Merge, Split};
use subband_backend::op::{AxisBank, Separable};
use subband_backend::{Bands, Plane, Program, Result, Transform};
use subband_signal::{Bank, Extension, Wavelet};

use crate::levels::{self, check_bands};
use crate::padding::Size;
use crate::{Scaling, axes};

/// Mallat's decimated wavelet transform (1989), equal to PyWavelets' `wavedec2`.
///
/// Directions 0, 1 and 2 of each scale are its `cH`, `cV` and `cD`. A signal has the one direction `cD`, and a volume
/// has seven: `aad`, `ada`, `add`, `daa`, `dad`, `dda` and `ddd`.
#[derive(Debug, Clone, PartialEq)]
pub struct Dwt {
    wavelet: Wavelet,
    levels: usize,
    mode: Extension,
    scaling: Scaling,
    dims: usize,
}

impl Dwt {
    /// 1 to 16 levels in mode `symmetric`.
    pub fn new(wavelet: Wavelet, levels: usize) -> Self {
        Self { wavelet, levels, mode: Extension::default(), scaling: Scaling::default(), dims: 2 }
    }

    /// Chooses how the image continues past its borders.
    pub fn with_mode(self, mode: Extension) -> Self {
        Self { mode, ..self }
    }

    /// Chooses the scaling.
    pub fn with_scaling(self, scaling: Scaling) -> Self {
        Self { scaling, ..self }
    }

    /// Chooses 1 to transform each row as a signal, or 3 to transform volumes. The default is 2.
    pub fn with_dims(self, dims: usize) -> Self {
        Self { dims, ..self }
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

    fn bank(&self, direction: Direction) -> Result<Bank> {
        let bank = if direction == Split {
            self.wavelet.analysis(self.mode)
        } else {
            self.wavelet.synthesis(self.mode)
        };
        let filters = bank.filters().iter().map(|taps| self.scaling.apply(taps, direction));
        Bank::new(filters.collect(), bank.first())
    }

    /// One level along one axis.
    #[doc(hidden)]
    pub fn axis_bank(&self, direction: Direction) -> Result<AxisBank> {
        let wraps = self.mode == Extension::Periodization;
        let extension = if direction == Split || wraps { self.mode } else { Extension::Zero };
        let mut bank = AxisBank::halving(&self.bank(direction)?, extension);
        // The inverse drops the sample that made an odd length even.
        bank.pads_with_zero = wraps && direction == Merge;
        Ok(bank)
    }

    fn push(
        &self,
        program: &mut Program,
        direction: Direction,
        image: Plane,
        bands: &Bands<Plane>,
    ) -> Result<()> {
        check_bands(self, image, bands)?;
        if self.dims != 2 {
            let (sides, half) =
                (axes::sides_of(program, image), |side| self.wavelet.band_len(side, self.mode));
            return axes::push_levels(
                program,
                direction,
                (image, sides),
                bands,
                |_| self.axis_bank(direction),
                half,
            );
        }
        let extension = match (direction, self.mode) {
            (Split, mode) => mode,
            (Merge, Extension::Periodization) => Extension::Periodic,
            (Merge, _) => Extension::Zero,
        };
        let bank = self.bank(direction)?;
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
        let (mut size, directions) = ((rows, cols), axes::directions(self.dims)?);
        let scales = (0..self.levels).map(|_| {
            size = (if self.dims == 1 { rows } else { half(size.0) }, half(size.1));
            vec![size; directions]
        });
        let scales = scales.collect();
        Ok(Bands::new(Some(size), scales))
    }

    fn dims(&self) -> usize {
        self.dims
    }

    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()> {
        self.push(program, Split, image, bands)
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        self.push(program, Merge, image, bands)
    }
}
