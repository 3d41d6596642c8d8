use subband_backend::op::Direction::{self, Merge, Split};
use subband_backend::op::{AxisBank, Stationary, Stencil};
use subband_backend::{Bands, Error, Limit, Plane, Program, Result, Transform};
use subband_signal::{Bank, Extension, Wavelet};

use crate::levels::{self, check_bands};
use crate::padding::{self, Size};
use crate::{Scaling, axes};

/// Nason and Silverman's stationary wavelet transform (1995), for any size. It equals PyWavelets' `swt2` with
/// `trim_approx=True` where that runs.
///
/// Directions 0, 1 and 2 of each scale are its `cH`, `cV` and `cD`. A signal has the one direction `cD`, and a volume
/// has seven: `aad`, `ada`, `add`, `daa`, `dad`, `dda` and `ddd`.
#[derive(Debug, Clone, PartialEq)]
pub struct Swt {
    wavelet: Wavelet,
    levels: usize,
    mode: Extension,
    scaling: Scaling,
    dims: usize,
}

impl Swt {
    /// 1 to 16 levels in mode `periodic`.
    pub fn new(wavelet: Wavelet, levels: usize) -> Self {
        Self { wavelet, levels, mode: Extension::Periodic, scaling: Scaling::default(), dims: 2 }
    }

    /// Chooses `periodic` or `symmetric`.
    ///
    /// `symmetric` mirrors the image as far as the filters reach there and back, and the bands keep
    /// that [margin](Transform::margin). `Coefficients::cropped_band` leaves it out.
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

    /// The lowpass and the highpass filter down the columns, and then along the rows.
    fn stencils(&self, direction: Direction, scale: usize) -> Result<[Vec<Stencil>; 2]> {
        let ([dec_lo, dec_hi, rec_lo, rec_hi], half) =
            (self.wavelet.filters(), self.wavelet.taps() as i64 / 2);
        let (filters, gain, first) = match direction {
            Split => ([dec_lo, dec_hi], 1.0, (1 - half) << scale),
            // The last merge writes only the image, and so crops the margin.
            Merge if scale == 0 => ([rec_lo, rec_hi], 0.5, self.margin() as i64 - half),
            Merge => ([rec_lo, rec_hi], 0.5, -half << scale),
        };
        let reversed = filters.map(|taps| {
            self.scaling.apply(taps, direction).iter().rev().map(|tap| gain * tap).collect()
        });
        let stencil = |taps: Vec<f64>| Stencil::new(taps, first, 1 << scale, Extension::Periodic);
        let axes = Bank::new(reversed.into(), 0)?.balanced();
        Ok(axes.map(|filters| filters.into_iter().map(stencil).collect()))
    }

    /// The level with this scale along one axis.
    #[doc(hidden)]
    pub fn axis_bank(&self, direction: Direction, scale: usize) -> AxisBank {
        let [dec_lo, dec_hi, rec_lo, rec_hi] =
            self.wavelet.filters().map(|taps| self.scaling.apply(taps, direction));
        let filters = match direction {
            Split => [dec_lo, dec_hi].map(|taps| taps.into_iter().rev().collect()),
            Merge => [rec_lo, rec_hi].map(|taps| taps.into_iter().map(|tap| tap / 2.0).collect()),
        };
        let first = (1 - self.wavelet.taps() as i64 / 2) << scale;
        AxisBank::dilated(filters.into(), first, 1 << scale, Extension::Periodic)
    }

    /// The transform of signals or of a volume.
    fn push_axes(
        &self,
        program: &mut Program,
        direction: Direction,
        image: Plane,
        bands: &Bands<Plane>,
    ) -> Result<()> {
        let (sides, margin) = (axes::sides_of(program, image), self.margin());
        let wide = Vec::from_iter(sides.iter().map(|side| side + 2 * margin));
        let padded = if margin > 0 { axes::temporary(program, image, &wide) } else { image };
        let pad = |program: &mut Program, extension| {
            let shift = AxisBank::dilated(vec![vec![1.0]], -(margin as i64), 1, extension);
            axes::push_level(program, direction, &shift, (image, &sides), (&[padded], &wide))
        };
        if margin > 0 && direction == Split {
            pad(program, Extension::Symmetric)?;
        }
        let bank = |scale| Ok(self.axis_bank(direction, scale));
        axes::push_levels(program, direction, (padded, wide.clone()), bands, bank, |side| side)?;
        if margin > 0 && direction == Merge {
            pad(program, Extension::Zero)?;
        }
        Ok(())
    }

    fn push(
        &self,
        program: &mut Program,
        direction: Direction,
        image: Plane,
        bands: &Bands<Plane>,
    ) -> Result<()> {
        for level in levels::in_order(program, direction, image, bands, |details| details[0].size())
        {
            let stencils = self.stencils(direction, level.scale)?;
            let filtered = |(k, &band): (usize, &Plane)| {
                (band, [stencils[0][k % 2].clone(), stencils[1][k / 2].clone()])
            };
            let bands = level.bands.iter().enumerate().map(filtered).collect();
            program.push(Stationary::new(direction, level.fine, bands))?;
        }
        Ok(())
    }
}

impl Transform for Swt {
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<Size>> {
        levels::check_count(self.levels, "levels")?;
        if !matches!(self.mode, Extension::Periodic | Extension::Symmetric) {
            return Err(Error::Invalid(format!(
                "the stationary transform has no mode '{}': choose from periodic, symmetric",
                self.mode
            )));
        }
        let wide = |side: usize| side.saturating_add(2 * self.margin());
        let size = (if self.dims == 1 { rows } else { wide(rows) }, wide(cols));
        padding::check_growth(
            (rows, cols),
            size,
            "levels and this wavelet",
            "fewer levels or a shorter wavelet",
        )?;
        Ok(Bands::new(Some(size), vec![vec![size; axes::directions(self.dims)?]; self.levels]))
    }

    fn dims(&self) -> usize {
        self.dims
    }

    fn forward(&self, program: &mut Program, mut image: Plane, bands: &Bands<Plane>) -> Result<()> {
        check_bands(self, image, bands)?;
        if self.dims != 2 {
            return self.push_axes(program, Split, image, bands);
        }
        if self.margin() > 0 {
            let (rows, cols) = bands.scales[0][0].size();
            let padded = program.temporary_plane(rows, cols);
            let shift = Stencil::new([1.0], -(self.margin() as i64), 1, Extension::Symmetric);
            program.push(Stationary::new(Split, image, vec![(padded, [shift.clone(), shift])]))?;
            image = padded;
        }
        self.push(program, Split, image, bands)
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        check_bands(self, image, bands)?;
        if self.dims != 2 {
            return self.push_axes(program, Merge, image, bands);
        }
        self.push(program, Merge, image, bands)
    }

    fn margin(&self) -> usize {
        let reach = (self.wavelet.taps() - 1)
            * ((1 << Limit::Levels.ceiling().min(self.levels as u64)) - 1);
        // Rounding keeps the rows of an aligned image aligned.
        if self.mode == Extension::Symmetric { reach.next_multiple_of(4) } else { 0 }
    }
}
