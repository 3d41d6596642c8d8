//! Fills holes by normalised convolution down a pyramid: the pull and push of Gortler et al., "The Lumigraph" (1996).
//!
//! The levels from an eighth of the size on are kept. The finer ones are made again for the rows that are read.

use std::ops::Range;
use std::sync::Arc;

use subband_signal::robust;

use super::{Holes, is_shareable};
use crate::device::host;
use crate::picture::rows::PIECE;
use crate::{
    DType, Described, Description, HostThreads, Result, Rows, SamplesMut, Source, Watch, survey,
};

/// The first level that is kept.
const KEPT: usize = 3;
/// The taps reach past the pair of samples that they halve, so a fill starts from the very samples at its rim.
const TAPS: [f64; 4] = [0.125, 0.375, 0.375, 0.125];

/// Some rows of one level, with NaN where nothing is known.
struct Level {
    /// The rows and the columns of the whole level.
    size: [usize; 2],
    rows: Range<usize>,
    values: Vec<f64>,
}

/// The rows of a level of `height` that these rows of the next are made from.
fn finer(rows: &Range<usize>, height: usize) -> Range<usize> {
    (2 * rows.start).saturating_sub(1)..height.min(2 * rows.end + 1)
}

/// The two samples of a level of `length` that one of the level before lies between, the nearer first.
fn parents(at: usize, length: usize) -> [usize; 2] {
    [at / 2, (at / 2 + 2 * (at % 2)).saturating_sub(1).min(length - 1)]
}

/// The rows of a level of `height` that these rows of the one before are filled from.
fn coarser(rows: &Range<usize>, height: usize) -> Range<usize> {
    (rows.start / 2).saturating_sub(1)..height.min(rows.end / 2 + 2)
}

impl Level {
    fn row(&self, row: usize) -> &[f64] {
        &self.values[(row - self.rows.start) * self.size[1]..][..self.size[1]]
    }

    /// These rows of the next level, with the mean of whatever is known under the taps.
    fn pull(&self, rows: Range<usize>) -> Self {
        let size = self.size.map(|side| side.div_ceil(2));
        let mut values = Vec::with_capacity(rows.len() * size[1]);
        for row in rows.clone() {
            let [mut sums, mut weights] = [(); 2].map(|()| vec![0.0; 2 * size[1] + 2]);
            for own in finer(&(row..row + 1), self.size[0]) {
                let tap = TAPS[own + 1 - 2 * row];
                let columns = sums[1..].iter_mut().zip(&mut weights[1..]);
                for ((sum, weight), &value) in columns.zip(self.row(own)) {
                    *sum += if value.is_nan() { 0.0 } else { tap * value };
                    *weight += if value.is_nan() { 0.0 } else { tap };
                }
            }
            let across = |four: &[f64]| four.iter().zip(TAPS).map(|(x, tap)| x * tap).sum::<f64>();
            let windows = sums.windows(4).zip(weights.windows(4)).step_by(2);
            values.extend(windows.map(|(sums, weights)| across(sums) / across(weights)));
        }
        Self { size, rows, values }
    }

    /// Fills what is not known in these of its rows from the next level, which is complete there.
    fn push(&mut self, rows: Range<usize>, next: &Self) {
        for row in rows {
            let [near, far] = parents(row, next.size[0]).map(|row| next.row(row));
            let own = &mut self.values[(row - self.rows.start) * self.size[1]..][..self.size[1]];
            for (col, value) in own.iter_mut().enumerate().filter(|pair| pair.1.is_nan()) {
                let [a, b] = parents(col, next.size[1]).map(|at| 0.75 * near[at] + 0.25 * far[at]);
                *value = 0.75 * a + 0.25 * b;
            }
        }
    }

    /// Fills all of a whole level, with `flat` if nothing is known.
    fn complete(&mut self, flat: f64) {
        if self.size == [1, 1] && self.values[0].is_nan() {
            self.values[0] = flat;
        } else if self.values.iter().any(|value| value.is_nan()) {
            let mut next = self.pull(0..self.size[0].div_ceil(2));
            next.complete(flat);
            self.push(self.rows.clone(), &next);
        }
    }
}

/// An image whose holes are filled smoothly from the samples around them. Any rows of it come out the same.
pub struct Filled<S> {
    picture: S,
    description: Description,
    holes: Arc<Holes>,
    /// What is spread is held within these, so that an outlier at a rim does not become a patch.
    limits: [f64; 2],
    /// The first level that is kept, of each plane that has holes.
    coarse: Vec<Option<Level>>,
    rounded: bool,
}

impl<'a> Filled<Described<&'a dyn Source>> {
    /// `picture` with any holes that it has filled, and in its origin.
    pub fn of(
        picture: &'a dyn Source,
        threads: &HostThreads,
        watch: Watch<'_>,
    ) -> Result<Box<dyn Source + 'a>> {
        let origin = survey::with_holes(picture, threads, watch)?;
        let (holes, picture) = (origin.holes().cloned(), Described::new(picture, origin)?);
        Ok(match holes {
            Some(holes) => Box::new(Self::new(picture, holes, threads, watch)?),
            None => Box::new(picture),
        })
    }
}

impl<S: Source> Filled<S> {
    /// The image's origin has its holes. This takes a pass over the planes that have any.
    pub fn new(
        picture: S,
        holes: Arc<Holes>,
        threads: &HostThreads,
        watch: Watch<'_>,
    ) -> Result<Self> {
        let description = picture.description()?;
        let (shape, probes) = (description.shape, survey::probes(&picture, &|_| watch(0.0))?);
        let [low, high] = robust::bulk(&probes, robust::rank(probes.len(), robust::TAIL));
        let margin = high / 4.0 - low / 4.0;
        let alone = &HostThreads::default();
        let threads = if is_shareable(&picture, description.dtype) { threads } else { alone };
        let limits = [low - margin, high + margin];
        let mut filled =
            Self { picture, description, holes, limits, coarse: Vec::new(), rounded: false };
        let size @ [rows, cols] = filled.size(KEPT);
        let step = (PIECE.div_ceil(shape.cols()) >> KEPT).max(8);
        for plane in 0..shape.batch() {
            if !filled.holes.touch(&Rows::new(None, plane, 0..shape.rows())) {
                filled.coarse.push(None);
                continue;
            }
            let mut level = Level { size, rows: 0..rows, values: host::zeros(rows * cols)? };
            threads.each(level.values.chunks_mut(step * cols).enumerate(), |(piece, values)| {
                watch((plane * rows + piece * step) as f64 / (shape.batch() * rows) as f64)?;
                let own = piece * step..piece * step + values.len() / cols;
                values.copy_from_slice(&filled.levels(plane, KEPT, own)?.0[KEPT].values);
                Ok(())
            })?;
            level.complete(low.midpoint(high));
            filled.coarse.push(Some(level));
        }
        Ok(filled)
    }

    /// Fills them with whole numbers, as a reversible transform needs.
    pub fn rounded(self) -> Self {
        Self { rounded: true, ..self }
    }

    fn size(&self, level: usize) -> [usize; 2] {
        let shape = self.description.shape;
        [shape.rows(), shape.cols()].map(|side| side.div_ceil(1 << level))
    }

    /// The levels up to these `rows` of the `last`, and the image's samples in the rows of the first.
    fn levels(
        &self,
        plane: usize,
        last: usize,
        rows: Range<usize>,
    ) -> Result<(Vec<Level>, Vec<f64>)> {
        let Some(before) = last.checked_sub(1) else {
            let (size, wanted) = (self.size(0), Rows::new(None, plane, rows.clone()));
            let mut samples = host::zeros::<f64>(rows.len() * size[1])?;
            self.picture.read(&wanted, SamplesMut::F64(&mut samples))?;
            let [low, high] = self.limits;
            let mut values = Vec::from_iter(samples.iter().map(|x| x.max(low).min(high)));
            self.holes.mark(&wanted, SamplesMut::F64(&mut values), f64::NAN);
            return Ok((vec![Level { size, rows, values }], samples));
        };
        let (mut levels, samples) =
            self.levels(plane, before, finer(&rows, self.size(before)[0]))?;
        levels.push(levels[before].pull(rows));
        Ok((levels, samples))
    }
}

impl<S: Source> Source for Filled<S> {
    fn description(&self) -> Result<Description> {
        Ok(self.description.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let coarse = self.coarse[rows.plane].as_ref();
        let Some(coarse) = coarse.filter(|_| self.holes.touch(rows)) else {
            return self.picture.read(rows, samples);
        };
        let mut wanted = vec![rows.rows.clone()];
        for level in 1..KEPT {
            wanted.push(coarser(&wanted[level - 1], self.size(level)[0]));
        }
        let (mut levels, mut own) = self.levels(rows.plane, KEPT - 1, wanted[KEPT - 1].clone())?;
        for (number, wanted) in wanted.into_iter().enumerate().rev() {
            let (finer, coarser) = levels.split_at_mut(number + 1);
            finer[number].push(wanted, coarser.first().unwrap_or(coarse));
        }
        let start = (rows.rows.start - levels[0].rows.start) * levels[0].size[1];
        let narrow = self.description.dtype == DType::F32;
        self.holes.each(rows, |at| {
            own[start + at] = match levels[0].values[start + at] {
                value if self.rounded => value.round(),
                value if narrow => f64::from(value as f32),
                value => value,
            }
        });
        samples.copy_from(own[start..].into());
        Ok(())
    }

    fn reads_in_parallel(&self) -> bool {
        is_shareable(&self.picture, self.description.dtype)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    fn filled(picture: &Array2<f64>, step: usize) -> Array2<f64> {
        let source = Filled::of(picture, &HostThreads::default(), &|_| Ok(())).unwrap();
        let cols = picture.ncols();
        let mut result = Array2::zeros(picture.dim());
        for (piece, room) in result.as_slice_mut().unwrap().chunks_mut(step * cols).enumerate() {
            let rows = Rows::new(None, 0, piece * step..piece * step + room.len() / cols);
            source.read(&rows, room.into()).unwrap();
        }
        result
    }

    #[test]
    fn a_fill_keeps_the_data_and_its_range_whatever_rows_are_read() {
        for seed in 0..80 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (size, share) = ((random.usize(1..90), random.usize(1..90)), random.f64());
            let mut picture = Array2::from_shape_fn(size, |(row, col)| {
                let missing = random.f64() < share || (row > 9 && col < 50);
                if missing { f64::NAN } else { 5.0 + random.f64() }
            });
            picture[[0, 0]] = f64::NAN;
            let whole = filled(&picture, size.0);
            assert_eq!(whole, filled(&picture, random.usize(1..20)));
            let empty = picture.iter().all(|x| x.is_nan());
            for (own, new) in picture.iter().zip(whole) {
                assert!(*own == new || (own.is_nan() && (empty || (4.999..6.001).contains(&new))));
            }
        }
    }

    #[test]
    fn a_fill_makes_no_step_at_a_rim_that_lies_on_every_levels_grid() {
        let ramp = |(_, col)| if col < 128 { col as f64 } else { f64::NAN };
        let whole = filled(&Array2::from_shape_fn((40, 256), ramp), 40);
        assert!(whole.row(20).windows(2).into_iter().all(|pair| (pair[1] - pair[0]).abs() <= 1.5));
    }
}
