//! Missing samples. No kernel sees one: a job runs on the [`Filled`] image, and its result gets the holes back.

mod bridge;
mod fill;
mod masked;

use std::fmt::{self, Debug};
use std::ops::Range;
use std::sync::Arc;

pub use bridge::{Bridged, BridgedSlices};
pub use fill::Filled;
pub use masked::{AroundHoles, Restoring, WithValidity};

use super::rows::PIECE;
use crate::device::host;
use crate::{
    DType, Description, Element, HostThreads, Result, Rows, SamplesMut, Shape, Source, Watch,
    with_samples,
};

/// Which samples of an image are missing, in a bit for each. As a source, it is 1 at those and 0 elsewhere.
#[derive(Clone, PartialEq)]
pub struct Holes {
    shape: Shape,
    /// A plane that has none has no words. Each row starts on a word.
    planes: Vec<Option<Arc<Vec<u64>>>>,
}

/// Whether threads gain by sharing the rows of `source`.
pub(super) fn is_shareable(source: &dyn Source, dtype: DType) -> bool {
    source.reads_in_parallel() || source.memory(dtype).is_some() || source.packed().is_some()
}

impl Holes {
    /// The samples of an image that are NaN, or its origin's nodata, if there are any.
    pub fn find(
        picture: &dyn Source,
        threads: &HostThreads,
        watch: Watch<'_>,
    ) -> Result<Option<Self>> {
        let test = picture.description()?.origin.hole_test();
        Self::wherever(picture, test, threads, watch)
    }

    /// The samples of `mask` that are not 0, if there are any.
    pub fn of_mask(mask: &dyn Source) -> Result<Option<Self>> {
        Self::wherever(mask, |sample| sample != 0.0, &HostThreads::default(), &|_| Ok(()))
    }

    /// The samples of `validity` that are 0, if there are any.
    pub fn of_validity(validity: &dyn Source) -> Result<Option<Self>> {
        Self::wherever(validity, |sample| sample == 0.0, &HostThreads::default(), &|_| Ok(()))
    }

    /// Whether they are those of an image of `shape`.
    pub fn fit(&self, shape: Shape) -> bool {
        let sides = |shape: Shape| [shape.batch(), shape.rows(), shape.cols()];
        sides(self.shape) == sides(shape)
    }

    fn wherever(
        source: &dyn Source,
        is_hole: impl Fn(f64) -> bool + Sync,
        threads: &HostThreads,
        watch: Watch<'_>,
    ) -> Result<Option<Self>> {
        let Description { shape, dtype, .. } = source.description()?;
        shape.check_input_in(1)?;
        let (cols, width) = (shape.cols(), shape.cols().div_ceil(64));
        let (step, alone) = (PIECE.div_ceil(cols), &HostThreads::default());
        let threads = if is_shareable(source, dtype) { threads } else { alone };
        let mut planes = Vec::new();
        for plane in 0..shape.batch() {
            let mut words = bytemuck::cast_vec(host::zeros::<f64>(shape.rows() * width)?);
            threads.each(words.chunks_mut(step * width).enumerate(), |(piece, words)| {
                let rows = piece * step..piece * step + words.len() / width;
                watch(
                    (plane * shape.rows() + rows.start) as f64 * cols as f64
                        / shape.samples() as f64,
                )?;
                let mut samples = host::zeros::<f64>(rows.len() * cols)?;
                source.read(&Rows::new(None, plane, rows), SamplesMut::F64(&mut samples))?;
                let parts = samples.chunks(cols).flat_map(|line| line.chunks(64));
                for (word, part) in words.iter_mut().zip(parts) {
                    // The first test vectorises.
                    if part.iter().fold(false, |any, &sample| any | is_hole(sample)) {
                        *word = part.iter().rfold(0, |bits, &x| bits << 1 | u64::from(is_hole(x)));
                    }
                }
                Ok(())
            })?;
            planes.push(kept(words));
        }
        Ok(Self { shape, planes }.if_any())
    }

    fn if_any(self) -> Option<Self> {
        self.planes.iter().any(Option::is_some).then_some(self)
    }

    /// The image's shape.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    fn width(&self) -> usize {
        self.shape.cols().div_ceil(64)
    }

    /// The words of some rows, or none if the plane is whole.
    fn words(&self, plane: usize, rows: Range<usize>) -> &[u64] {
        let width = self.width();
        self.planes[plane]
            .as_ref()
            .map_or(&[], |words| &words[rows.start * width..rows.end * width])
    }

    /// Their number.
    pub fn count(&self) -> usize {
        self.planes.iter().flatten().map(|words| ones(words)).sum()
    }

    /// Whether the sample at this row and column of a plane is one.
    pub fn contains(&self, plane: usize, [row, col]: [usize; 2]) -> bool {
        self.words(plane, row..row + 1)
            .get(col / 64)
            .is_some_and(|word| word >> (col % 64) & 1 == 1)
    }

    /// Whether a plane has nothing else.
    pub fn cover(&self, plane: usize) -> bool {
        ones(self.words(plane, 0..self.shape.rows())) == self.shape.rows() * self.shape.cols()
    }

    /// Whether any is in `rows`.
    pub fn touch(&self, rows: &Rows) -> bool {
        self.words(rows.plane, rows.rows.clone()).iter().any(|&word| word != 0)
    }

    /// Calls `visit` with the place of each one among the samples of `rows`.
    fn each(&self, rows: &Rows, mut visit: impl FnMut(usize)) {
        let lines = self.words(rows.plane, rows.rows.clone()).chunks(self.width());
        for (line, words) in lines.enumerate() {
            for (number, &(mut word)) in words.iter().enumerate() {
                while word != 0 {
                    visit(line * self.shape.cols() + 64 * number + word.trailing_zeros() as usize);
                    word &= word - 1;
                }
            }
        }
    }

    /// Sets those among the `samples` of `rows` to `value`.
    pub fn mark(&self, rows: &Rows, samples: SamplesMut<'_>, value: f64) {
        with_samples!(mut samples, |all| self.each(rows, |at| all[at] = Element::from_f64(value)));
    }

    /// The places in the image of the samples with these rising `numbers` among those that are there.
    pub fn valid_places(&self, numbers: impl Iterator<Item = usize>) -> Vec<usize> {
        let (rows, cols) = (self.shape.rows(), self.shape.cols());
        let (mut numbers, mut places, mut before) = (numbers.peekable(), Vec::new(), 0);
        for line in 0..self.shape.batch() * rows {
            let (plane, row) = (line / rows, line % rows);
            let end = before + cols - ones(self.words(plane, row..row + 1));
            let mut valid = (0..cols).filter(|&col| !self.contains(plane, [row, col]));
            while let Some(number) = numbers.next_if(|&number| number < end) {
                places.extend(valid.nth(number - before).map(|col| line * cols + col));
                before = number + 1;
            }
            before = end;
        }
        places
    }

    /// Those of a result that has a plane for each of `groups` of planes: where any of them has one, or else where `all` do.
    pub fn merged(&self, groups: &[Vec<usize>], all: bool) -> Option<Self> {
        let merge = |group: &Vec<usize>| {
            let planes = group.iter().map(|&plane| self.planes[plane].clone());
            planes.reduce(|one, other| joined(one, other, all)).flatten()
        };
        let shape = (groups.len(), self.shape.rows(), self.shape.cols()).into();
        Self { shape, planes: groups.iter().map(merge).collect() }.if_any()
    }

    /// Those that it or `other` has. They have one shape.
    pub fn union(self, other: Self) -> Self {
        let pairs = self.planes.into_iter().zip(other.planes);
        Self { planes: pairs.map(|(one, other)| joined(one, other, false)).collect(), ..self }
    }

    /// Those of a result of `(rows, cols)`, whose first sample lies at the row and the column `first`.
    pub fn framed(&self, first: [i64; 2], (rows, cols): (usize, usize)) -> Option<Self> {
        let width = cols.div_ceil(64);
        let frame = |plane: usize| {
            self.planes[plane].as_ref()?;
            let mut words = vec![0; rows * width];
            self.each(&Rows::new(None, plane, 0..self.shape.rows()), |at| {
                let own = [at / self.shape.cols(), at % self.shape.cols()];
                // What lies before the frame wraps round, to far after it.
                let [row, col] = [0, 1].map(|axis| (own[axis] as i64 - first[axis]) as usize);
                if row < rows && col < cols {
                    words[row * width + col / 64] |= 1 << (col % 64);
                }
            });
            kept(words)
        };
        let planes = (0..self.planes.len()).map(frame).collect();
        Self { shape: self.shape.resized(rows, cols), planes }.if_any()
    }
}

type Words = Option<Arc<Vec<u64>>>;

fn kept(words: Vec<u64>) -> Words {
    words.iter().any(|&word| word != 0).then(|| Arc::new(words))
}

fn ones(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

fn joined(one: Words, other: Words, both: bool) -> Words {
    match (one, other) {
        (Some(one), Some(other)) => {
            kept(one.iter().zip(&*other).map(|(a, b)| if both { a & b } else { a | b }).collect())
        }
        (one, other) => one.or(other).filter(|_| !both),
    }
}

impl Source for Holes {
    fn description(&self) -> Result<Description> {
        Ok(Description::plain(self.shape, DType::F32))
    }

    fn read(&self, rows: &Rows, mut samples: SamplesMut<'_>) -> Result<()> {
        let count = samples.as_samples().len();
        samples.slice(0..count).fill_with(|_| 0.0);
        self.mark(rows, samples, 1.0);
        Ok(())
    }
}

impl Debug for Holes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Holes({} of {})", self.count(), self.shape)
    }
}

/// An image with one value in all its holes.
pub struct Patched<'a>(pub &'a dyn Source, pub &'a Holes, pub f64);

impl Source for Patched<'_> {
    fn description(&self) -> Result<Description> {
        self.0.description()
    }

    fn read(&self, rows: &Rows, mut samples: SamplesMut<'_>) -> Result<()> {
        let count = samples.as_samples().len();
        self.0.read(rows, samples.slice(0..count))?;
        self.1.mark(rows, samples, self.2);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array3;

    use super::*;

    #[test]
    fn bits_follow_the_samples_at_any_size() {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (dims, share) =
                ((random.usize(1..4), random.usize(1..9), random.usize(1..200)), random.f32());
            let mask = Array3::from_shape_simple_fn(dims, || f32::from(random.f32() < share));
            let Some(holes) = Holes::of_mask(&mask).unwrap() else {
                assert_eq!(mask.sum(), 0.0);
                continue;
            };
            let valid = Vec::from_iter((0..).zip(&mask).filter(|x| *x.1 == 0.0).map(|x| x.0));
            let third = Vec::from_iter(valid.iter().copied().step_by(3));
            assert_eq!(holes.valid_places((0..valid.len()).step_by(3)), third);
            assert_eq!(holes.count() + valid.len(), mask.len());

            let framed = holes.framed([-1, -2], (dims.1 + 1, dims.2 + 70)).unwrap();
            let [any, all] = [false, true].map(|all| holes.merged(&[(0..dims.0).collect()], all));
            for ((plane, row, col), &own) in mask.indexed_iter() {
                assert_eq!(framed.contains(plane, [row + 1, col + 2]), own == 1.0);
                let count = (0..dims.0).filter(|&plane| mask[[plane, row, col]] == 1.0).count();
                let has = |holes: &Option<Holes>| holes.iter().any(|h| h.contains(0, [row, col]));
                assert_eq!([has(&any), has(&all)], [count > 0, count == dims.0]);
            }
        }
    }
}
