//! Runs a formula a term at a time, on a piece of a row that stays in L1.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use smallvec::SmallVec;
use subband_backend::op::{Binary, Map, Term, Unary};
use subband_backend::{Plane, Result};
use subband_signal::Axis;

use crate::runtime::kernel::{Kernel, Runs, WorkItem, copy_inside, unsupported};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample};

/// The samples of a piece.
const PIECE: usize = 256;

pub(crate) struct MapKernel<T> {
    op: Map,
    /// Whether each term differs from place to place.
    varies: Vec<bool>,
    runs: Runs,
    sample: PhantomData<T>,
}

impl<T> MapKernel<T> {
    pub fn new(op: &Map, threads: usize) -> Result<Self> {
        use Binary::{Add, Divide, Less, Max, Min, Multiply, Subtract};
        let mut varies = Vec::<bool>::new();
        for term in &op.terms {
            varies.push(match *term {
                Term::Constant(_) => false,
                Term::Sample(plane, _) => plane.samples() > 1,
                Term::Index(_) | Term::Coin => true,
                Term::Unary(
                    Unary::Abs | Unary::Sqrt | Unary::Floor | Unary::Exp | Unary::Log,
                    a,
                ) => varies[a],
                Term::Binary(Add | Subtract | Multiply | Divide | Min | Max | Less, a, b) => {
                    varies[a] || varies[b]
                }
                Term::At(_, a, b) => varies[a] || varies[b],
                Term::Choose(a, b, c) => varies[a] || varies[b] || varies[c],
                other => return Err(unsupported(format_args!("{other:?}"))),
            });
        }
        Ok(Self {
            op: op.clone(),
            varies,
            runs: Runs::shared(op.outputs[0].0.rows, threads),
            sample: PhantomData,
        })
    }
}

impl<T: Sample> Kernel for MapKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    fn workspace_bytes(&self) -> usize {
        self.op.terms.len() * PIECE * size_of::<T>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, simd => unsafe { self.make_rows(simd, job) });
    }
}

impl<T: Sample> MapKernel<T> {
    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn make_rows<S: Simd>(&self, simd: S, mut job: WorkItem<'_>) {
        let workspace: &mut [T] = bytemuck::cast_slice_mut(std::mem::take(&mut job.workspace));
        let (cols, mut first) = (self.op.outputs[0].0.cols, true);
        for row in self.runs.get(job.number) {
            for col in (0..cols).step_by(PIECE) {
                let len = PIECE.min(cols - col);
                let mut results = SmallVec::<[&[T]; 128]>::new();
                // The first piece is the longest, so what does not vary is kept from it.
                for ((term, varies), own) in
                    self.op.terms.iter().zip(&self.varies).zip(workspace.chunks_exact_mut(PIECE))
                {
                    let own = &mut own[..len.next_multiple_of(ALIGN)];
                    let result = match *term {
                        _ if !varies && !first => own,
                        Term::Sample(plane, [down, across]) => {
                            // SAFETY: the kernel reads what it samples.
                            let samples = unsafe { job.input(plane) };
                            clamped(
                                samples,
                                plane,
                                [row as i64 + i64::from(down), col as i64 + i64::from(across)],
                                own,
                            )
                        }
                        Term::At(plane, rows, cols) => {
                            // SAFETY: the kernel reads what it samples.
                            let samples = unsafe { job.input::<T>(plane) };
                            let inside =
                                |place: T, len: usize| (place.into() as usize).min(len - 1);
                            for (to, (&row, &col)) in
                                own.iter_mut().zip(results[rows].iter().zip(results[cols]))
                            {
                                *to = samples[inside(row, plane.rows) * plane.cols
                                    + inside(col, plane.cols)];
                            }
                            own
                        }
                        Term::Coin => {
                            let first = (row * cols + col) as u32;
                            for (to, n) in own.iter_mut().zip(0..PIECE as u32) {
                                *to = T::from_f64(Term::toss(first.wrapping_add(n)).into());
                            }
                            own
                        }
                        term => {
                            compute(simd, term, [row, col], &results, own);
                            own
                        }
                    };
                    results.push(result);
                }
                for &(plane, term) in &self.op.outputs {
                    let start = row * cols + col;
                    // SAFETY: the caller's, and each row belongs to one job.
                    unsafe { job.output(plane, start..start + len) }
                        .copy_from_slice(&results[term][..len]);
                }
                first = false;
            }
        }
    }
}

/// As many samples from `[row, col]` on as `spare` holds, which is used if they leave the plane.
#[inline(always)]
fn clamped<'a, T: Copy>(
    samples: &'a [T],
    plane: Plane,
    [row, col]: [i64; 2],
    spare: &'a mut [T],
) -> &'a [T] {
    let line = &samples[row.clamp(0, plane.rows as i64 - 1) as usize * plane.cols..][..plane.cols];
    if let Some(inside) = usize::try_from(col).ok().and_then(|col| line.get(col..col + spare.len()))
    {
        return inside;
    }
    let inside = copy_inside(line, col, spare);
    spare[..inside.start].fill(line[0]);
    spare[inside.end..].fill(line[plane.cols - 1]);
    spare
}

#[inline(always)]
fn compute<S: Simd, T: Sample>(
    simd: S,
    term: Term,
    [row, col]: [usize; 2],
    earlier: &[&[T]],
    own: &mut [T],
) {
    let lanes = T::Vector::<S>::LEN;
    let [zero, one] =
        [T::Vector::<S>::splat(simd, T::default()), T::Vector::<S>::splat(simd, T::from_f64(1.0))];
    macro_rules! each {
        ($($operand:ident),+ => $result:expr) => {{
            $(let mut $operand = earlier[$operand][..own.len()].chunks_exact(ALIGN);)+
            for to in own.chunks_exact_mut(ALIGN) {
                $(let Some($operand) = $operand.next() else { break };)+
                for (n, to) in to.chunks_exact_mut(lanes).enumerate() {
                    $(let $operand = T::Vector::<S>::from_slice(simd, &$operand[n * lanes..][..lanes]);)+
                    $result.store_slice(to);
                }
            }
        }};
    }
    match term {
        Term::Constant(value) => own.fill(T::from_f64(value)),
        Term::Index(Axis::Row) => own.fill(T::from_f64(row as f64)),
        Term::Index(Axis::Column) => {
            own.iter_mut().zip(col as i32..).for_each(|(to, col)| *to = T::from_f64(col.into()))
        }
        Term::Unary(Unary::Abs, a) => each!(a => a.abs()),
        Term::Unary(Unary::Sqrt, a) => each!(a => a.sqrt()),
        Term::Unary(Unary::Floor, a) => each!(a => a.floor()),
        Term::Unary(Unary::Log, a) => {
            own.iter_mut().zip(earlier[a]).for_each(|(to, a)| *to = a.logarithm())
        }
        Term::Unary(Unary::Exp, a) => {
            own.iter_mut().zip(earlier[a]).for_each(|(to, a)| *to = a.exponential())
        }
        Term::Binary(Binary::Add, a, b) => each!(a, b => a + b),
        Term::Binary(Binary::Subtract, a, b) => each!(a, b => a - b),
        Term::Binary(Binary::Multiply, a, b) => each!(a, b => a * b),
        Term::Binary(Binary::Divide, a, b) => each!(a, b => a / b),
        Term::Binary(Binary::Min, a, b) => each!(a, b => a.min(b)),
        Term::Binary(Binary::Max, a, b) => each!(a, b => a.max(b)),
        Term::Binary(Binary::Less, a, b) => each!(a, b => a.simd_lt(b).select(one, zero)),
        Term::Choose(a, b, c) => each!(a, b, c => a.simd_eq(zero).select(c, b)),
        _ => unreachable!("other terms were refused when the formula was made"),
    }
}
