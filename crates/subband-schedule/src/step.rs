use subband_backend::op::{Dense, Direction, Op, Polynomial, Reduce, Statistic};
use subband_backend::{DType, Plane, Program, Value};

use crate::gpu::connect;
use crate::{Cascade, LiftPair, March, Phases, Policy, Power, Spectral, Tiling, VolumeLevel};

/// The bins of one pass of a radix selection.
pub const BINS: usize = 256;

/// What runs between two sets of stored values.
#[derive(Debug, Clone)]
pub enum Step {
    Op(Op),
    March(Box<March>),
    Cascade(Box<Cascade>),
    Volume(Box<VolumeLevel>),
    Power(Power),
    /// Independent ops that differ only in their planes, each in one pass.
    Ladders(Vec<Polynomial>),
    LiftPairs(Vec<LiftPair>),
    Spectral(Spectral),
    /// A dense filter by FFT, with its complex tiles if they go through memory.
    Fourier(Dense, Tiling, Option<Value>),
    /// An op of several passes, with the temporaries that they share:
    ///
    /// - a sum or an extreme: a number for each of its [`Parts`];
    /// - a rank or a median: [`BINS`] counts for each part, then the low and high word of the digits so far, and
    ///   the rank among the samples that have them. A GPU has two such sets, which the digits take in turn;
    /// - hysteresis: a word for each sample;
    /// - local means: each cell's centre, and three sets of sums;
    /// - connecting: a few words for each sample and each label;
    /// - a number for each label: two words for each;
    /// - long quadrature filters on a GPU: each product's filtered columns;
    /// - tables on a GPU: their work;
    /// - collaborative filtering: each channel's sums, each channel's weights, and on a GPU each group's members.
    Passes(Op, Value),
}

/// How a reduction cuts up its plane. It depends on the size alone, so sums repeat exactly.
#[derive(Debug, Clone, Copy)]
pub struct Parts {
    pub count: usize,
    /// The samples of each but the last.
    pub samples: usize,
}

impl Parts {
    pub fn of(plane: Plane) -> Self {
        let samples = plane.samples().div_ceil(1024).next_multiple_of(8192);
        Self { count: plane.samples().div_ceil(samples), samples }
    }
}

/// A statistic that is a sum or a maximum, as `last · join(sign · term(sample))`.
#[derive(Debug, Clone, Copy)]
pub struct Reduction {
    /// Whether the terms are joined by their maximum.
    pub peak: bool,
    pub squares: bool,
    pub magnitudes: bool,
    pub sign: f64,
    pub last: f64,
}

impl Reduction {
    /// The passes over the parts and then over their results, unless it is a selection.
    pub fn of(op: &Reduce) -> Option<[Self; 2]> {
        let sum = Self { peak: false, squares: false, magnitudes: false, sign: 1.0, last: 1.0 };
        let (mean, most) =
            (Self { last: 1.0 / op.input.samples() as f64, ..sum }, Self { peak: true, ..sum });
        Some(match op.statistic {
            Statistic::Mean => [mean, sum],
            Statistic::MeanSquare => [Self { squares: true, ..mean }, sum],
            Statistic::Peak => [Self { magnitudes: true, ..most }, most],
            Statistic::Greatest => [most, most],
            Statistic::Least => [Self { sign: -1.0, ..most }, Self { last: -1.0, ..most }],
            _ => return None,
        })
    }
}

impl Step {
    /// Declares the temporary of an op that needs one.
    pub(crate) fn with_passes(self, program: &mut Program, policy: &Policy) -> Self {
        let Self::Op(op) = &self else { return self };
        let shared = match op {
            Op::Reduce(op) => match (op.statistic, Parts::of(op.input).count) {
                (Statistic::Ranked(_) | Statistic::Median | Statistic::UpperMedian, parts) => {
                    program.temporary_of(
                        DType::I32,
                        (1 + usize::from(policy.gpu)) * (parts * BINS + 3),
                    )
                }
                (Statistic::Bulk(_), _) => return self,
                (_, parts) => program.temporary(parts),
            },
            Op::Hysteresis(op) => program.temporary_of(DType::I32, op.input.samples()),
            Op::LocalMeans(op) => {
                program.temporary_of(DType::I32, op.cells() * (4 * op.colours.len() + 11))
            }
            Op::Connect(op) if policy.gpu => program.temporary_of(DType::I32, connect::words(op)),
            Op::Connect(op) => program.temporary_of(
                DType::I32,
                (7 + op.colours.len()) * op.labels.samples() + op.count + 1,
            ),
            Op::Regional(op) => program.temporary_of(DType::I32, 2 * op.output.cols),
            Op::Tabulate(op) if policy.gpu => program.temporary(op.work.of(op.grid().count())),
            Op::Collaborate(op) => {
                // There is room for the densest search, so that all the passes can take turns in one buffer.
                let plane = op.noisy[0];
                let references = op.sides().map(|side| (side - 1).div_ceil(4) + 1);
                let members = 32 * references.iter().product::<usize>();
                let totals = 2 * op.noisy.len() * plane.samples();
                program.temporary_of(DType::I32, totals + if policy.gpu { members } else { 0 })
            }
            Op::Quadrature(op) => match Phases::stored_samples(op).filter(|_| policy.gpu) {
                Some(samples) => program.temporary(samples),
                None => return self,
            },
            Op::Dense(op) => {
                let Some(tiling) = Tiling::of(op, program.batch(), &policy.fft) else {
                    return self;
                };
                let samples = 2 * tiling.pairs() * tiling.area();
                return Self::Fourier(
                    op.clone(),
                    tiling,
                    policy.gpu.then(|| program.temporary(samples)),
                );
            }
            _ => return self,
        };
        Self::Passes(op.clone(), shared)
    }

    /// A temporary that it both writes and reads, if it has one.
    pub fn private(&self) -> Option<Value> {
        match self {
            Self::March(march) => march.seam.as_ref().map(|seam| seam.lift.nodes[0].parent.value),
            Self::Passes(_, shared) => Some(*shared),
            Self::Fourier(_, _, tiles) => *tiles,
            _ => None,
        }
    }

    /// The values that it reads, and those that it writes.
    pub fn values(&self) -> [Vec<Value>; 2] {
        let sides = |direction, image: Plane, bands: Vec<Plane>| match direction {
            Direction::Split => [vec![image], bands],
            Direction::Merge => [bands, vec![image]],
        };
        let planes = match self {
            Self::Op(op) | Self::Passes(op, _) => [op.reads(), op.writes()],
            Self::Fourier(op, ..) => [vec![op.input], vec![op.output]],
            Self::Spectral(tree) => tree.planes(),
            Self::Power(power) => [power.inputs.concat(), power.outputs.concat()],
            Self::Ladders(ops) => [Op::reads, Op::writes]
                .map(|side| ops.iter().flat_map(|op| side(&op.clone().into())).collect()),
            Self::LiftPairs(pairs) => {
                let [root, child, _] = &pairs[0].trees[0];
                let (direction, band) = (pairs[0].direction, child.children[0]);
                match &pairs[0].pyramid {
                    Some(march) => sides(direction, march.fine, vec![march.coarse, band]),
                    None => sides(direction, root.parent, vec![band]),
                }
            }
            Self::March(march) => {
                sides(march.direction, march.fine, vec![march.coarse, march.detail])
            }
            Self::Volume(level) => sides(level.direction, level.image, level.bands.clone()),
            Self::Cascade(cascade) => sides(
                cascade.direction,
                cascade.image,
                [cascade.details.as_flattened(), &[cascade.low]].concat(),
            ),
        };
        planes.map(|planes| planes.iter().map(|plane| plane.value).collect())
    }
}

/// The values of `planes` in order, each once.
pub(crate) fn values(planes: impl Iterator<Item = Plane>) -> Vec<Value> {
    let mut values = Vec::from_iter(planes.map(|plane| plane.value));
    values.sort_by_key(|value| value.index);
    values.dedup();
    values
}
