use subband_backend::op::Direction::{self, Merge, Split};
use subband_backend::op::{Stationary, Stencil};
use subband_backend::{Bands, Plane, Program, Result, Transform};
use subband_signal::Extension::{self, Antisymmetric, Reflect, Symmetric};

use crate::levels::{self, check_bands};
use crate::padding::Size;

/// Mallat and Zhong's à trous transform: the gradient at each scale, with mirrored borders.
///
/// See their "Characterization of signals from multiscale edges" (1992).
///
/// Directions 0 and 1 are `dx` and `dy`, and every band has the image's size. `dx` of scale 0 lies
/// half a sample to the right, its `dy` half a sample down, and all else half a sample both ways.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Atrous {
    levels: usize,
}

impl Atrous {
    /// 1 to 16 levels.
    pub fn new(levels: usize) -> Self {
        Self { levels }
    }

    /// The number of levels.
    pub fn levels(&self) -> usize {
        self.levels
    }

    /// The standard deviation in each band, for white noise of standard deviation 1.
    pub fn noise_gains(&self) -> Result<Bands<f64>> {
        levels::check_count(self.levels, "levels")?;
        let norm = |taps: &[f64]| taps.iter().map(|tap| tap * tap).sum::<f64>().sqrt();
        let mut cascade = vec![1.0];
        let gain = |scale: usize| {
            let filtered = |taps: &[f64]| {
                let mut result = vec![0.0; cascade.len() + ((taps.len() - 1) << scale)];
                for (t, tap) in taps.iter().enumerate() {
                    result[t << scale..]
                        .iter_mut()
                        .zip(&cascade)
                        .for_each(|(sum, x)| *sum += tap * x);
                }
                result
            };
            let gain = norm(&filtered(&DIFFERENCE)) * norm(&cascade);
            cascade = filtered(&SMOOTH);
            vec![gain; 2]
        };
        let scales = (0..self.levels).map(gain).collect();
        Ok(Bands::new(Some(norm(&cascade).powi(2)), scales))
    }

    /// The peak in `dx` of each scale, for a step of height 1.
    pub fn step_gains(&self) -> Result<Vec<f64>> {
        levels::check_count(self.levels, "levels")?;
        Ok((1..=self.levels as i32).map(|level| (1.0 + 2.0 / 4f64.powi(level)) / 0.75).collect())
    }

    /// The filters of the lowpass, `dx` and `dy` of one scale, for subband's own applications.
    #[doc(hidden)]
    pub fn stencils(direction: Direction, scale: usize, (rows, cols): Size) -> [[Stencil; 2]; 3] {
        let [down, across] = [rows, cols].map(|len| Line { scale, len }.stencils(direction));
        [(0, 0), (2, 1), (1, 2)].map(|(a, b)| [down[a].clone(), across[b].clone()])
    }

    fn push(
        &self,
        program: &mut Program,
        direction: Direction,
        image: Plane,
        bands: &Bands<Plane>,
    ) -> Result<()> {
        check_bands(self, image, bands)?;
        for level in levels::in_order(program, direction, image, bands, |_| image.size()) {
            let stencils = Self::stencils(direction, level.scale, image.size());
            program.push(Stationary::new(
                direction,
                level.fine,
                level.bands.into_iter().zip(stencils).collect(),
            ))?;
        }
        Ok(())
    }
}

const SMOOTH: [f64; 4] = [0.125, 0.375, 0.375, 0.125];
const DIFFERENCE: [f64; 2] = [-2.0, 2.0];

/// One axis at one scale.
struct Line {
    scale: usize,
    len: usize,
}

impl Line {
    /// For the lowpass, for a gradient along this axis, and for one along the other.
    fn stencils(&self, direction: Direction) -> [Stencil; 3] {
        // The image mirrors about its end samples. Once shifted by half a sample, it mirrors between two.
        let own = if self.scale == 0 { Reflect } else { Symmetric };
        if direction == Split {
            return [&SMOOTH[..], &DIFFERENCE, &[1.0]]
                .map(|taps| self.centred(taps, direction, own));
        }
        let [integral, complement] = [&[1, 7, 22, -22, -7, -1][..], &[1, 6, 15, 84, 15, 6, 1]]
            .map(|taps| taps.iter().map(|&tap| f64::from(tap) / 128.0).collect::<Vec<_>>());
        [
            self.centred(&SMOOTH, direction, Symmetric),
            // A single sample has no gradient.
            self.centred(if self.len == 1 { &[0.0] } else { &integral }, direction, Antisymmetric),
            self.centred(&complement, direction, own),
        ]
    }

    /// At scale 0 an even filter cannot be centred: a split moves half a sample on, and a merge back.
    fn centred(&self, taps: &[f64], direction: Direction, extension: Extension) -> Stencil {
        let span = (taps.len() as i64 - 1) << self.scale;
        let first = -((span + i64::from(direction == Merge)) / 2);
        // The last sample of a shifted axis is only the mirror image of the one before.
        let ignored = usize::from(extension != Reflect && self.len > 1);
        Stencil::new(taps, first, 1 << self.scale, extension).ignoring(ignored)
    }
}

impl Transform for Atrous {
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<Size>> {
        levels::check_count(self.levels, "levels")?;
        Ok(Bands::new(Some((rows, cols)), vec![vec![(rows, cols); 2]; self.levels]))
    }

    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()> {
        self.push(program, Split, image, bands)
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        self.push(program, Merge, image, bands)
    }
}
