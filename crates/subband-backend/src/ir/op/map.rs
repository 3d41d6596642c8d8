use serde::{Deserialize, Serialize};
use subband_signal::Axis;

use super::{Count, Expr, View, share_a_value};
use crate::ir::definition::{Definition, Reach, Tie};
use crate::picture::shape::MAX_LINE;
use crate::{Plane, Value};

pub(crate) const MAX_TERMS: usize = 128;

/// A function of one number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Unary {
    Abs,
    Sqrt,
    Floor,
    /// Below −80, the result is only known to be less than 1e-34.
    Exp,
    /// The natural logarithm, of a normal number above 0.
    Log,
}

/// A function of two numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    /// 1 if the first is less than the second, and otherwise 0.
    Less,
}

/// One step of a [`Map`]'s formula. Its operands are earlier terms, by number.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Term {
    /// A finite number.
    Constant(f64),
    /// The sample of a plane nearest to this offset of `[rows, columns]`. So a plane of one sample
    /// is the same everywhere.
    Sample(Plane, [i32; 2]),
    /// The row or the column that is being written.
    Index(Axis),
    /// A function of one term.
    Unary(Unary, usize),
    /// A function of two terms.
    Binary(Binary, usize, usize),
    /// The second term where the first is not 0, and otherwise the third. The one that is not chosen
    /// may be undefined there.
    Choose(usize, usize, usize),
    /// The sample of a plane at the row and the column that two terms give, rounded towards 0 and
    /// then brought inside it.
    At(Plane, usize, usize),
    /// 1 or −1, by [`Term::toss`] of the number of the sample that is being written, counted row by row.
    Coin,
    /// An entry of a table. Only a [`Formula`](super::Formula) has it.
    Entry(View),
    /// One of so many entries from that of a view on, by a term that is rounded towards 0 and then brought among them.
    /// Only a [`Formula`](super::Formula) has it.
    Lookup(View, Count, usize),
}

impl Term {
    /// The top bit of a hash of `number`, as 1 for 0 and −1 for 1.
    #[inline(always)]
    pub fn toss(number: u32) -> i32 {
        let start = number.wrapping_add(0x9E37_79B9);
        let mixed = (start ^ start >> 16).wrapping_mul(0x7FEB_352D);
        (mixed ^ mixed >> 15).wrapping_mul(0x846C_A68B) as i32 >> 31 | 1
    }
}

/// A formula for each sample of one or more planes of one size, which share a value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Map {
    /// The formula: at most 128 terms, with 24 samples from 6 values.
    pub terms: Vec<Term>,
    /// Each plane, at most 8, with the term that it gets.
    pub outputs: Vec<(Plane, usize)>,
}

impl Map {
    /// The most values that it may sample, since each takes one of a shader's few bindings.
    pub(crate) const MAX_SOURCES: usize = 6;

    /// Writes each expression to its plane. What they have in common is computed once.
    pub fn new(outputs: impl IntoIterator<Item = (Plane, Expr)>) -> Self {
        let (planes, expressions): (Vec<Plane>, Vec<Expr>) = outputs.into_iter().unzip();
        let (terms, results) = Expr::flatten(&expressions);
        Self { terms, outputs: planes.into_iter().zip(results).collect() }
    }

    /// The planes that it samples, once for each term.
    fn sampled(&self) -> Vec<Plane> {
        let plane = |term: &Term| {
            if let Term::Sample(plane, _) | Term::At(plane, ..) = *term {
                Some(plane)
            } else {
                None
            }
        };
        self.terms.iter().filter_map(plane).collect()
    }

    /// The planes and offsets that the term with this number depends on.
    fn samples_under(&self, result: usize) -> Vec<(Plane, [i32; 2])> {
        let (mut needed, mut samples) = (vec![false; result + 1], Vec::new());
        needed[result] = true;
        for at in (0..=result).rev() {
            match self.terms[at] {
                _ if !needed[at] => {}
                Term::Sample(plane, offset) => samples.push((plane, offset)),
                Term::Unary(_, a) | Term::Lookup(.., a) => needed[a] = true,
                Term::Binary(_, a, b) | Term::At(_, a, b) => [needed[a], needed[b]] = [true; 2],
                Term::Choose(a, b, c) => [needed[a], needed[b], needed[c]] = [true; 3],
                Term::Constant(_) | Term::Index(_) | Term::Coin | Term::Entry(_) => {}
            }
        }
        samples
    }

    /// The values that it samples, once each.
    pub fn sources(&self) -> Vec<Value> {
        let mut values: Vec<Value> = self.sampled().iter().map(|plane| plane.value).collect();
        values.sort_by_key(|value| value.index);
        values.dedup();
        values
    }
}

impl Definition for Map {
    fn name(&self) -> &'static str {
        "map"
    }

    fn reads(&self) -> Vec<Plane> {
        self.sampled()
    }

    fn writes(&self) -> Vec<Plane> {
        self.outputs.iter().map(|output| output.0).collect()
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        let sampled = self.terms.iter_mut().filter_map(|term| match term {
            Term::Sample(plane, _) | Term::At(plane, ..) => Some(plane),
            _ => None,
        });
        sampled.chain(self.outputs.iter_mut().map(|output| &mut output.0)).collect()
    }

    fn numbers(&self) -> Vec<f64> {
        let constant = |term: &Term| match *term {
            Term::Constant(value) => Some(value),
            _ => None,
        };
        self.terms.iter().filter_map(constant).collect()
    }

    fn longest_side(&self) -> usize {
        MAX_LINE
    }

    fn check(&self) -> Result<(), String> {
        let sound = |(at, term): (usize, &Term)| match *term {
            Term::Constant(value) => value.is_finite(),
            Term::Sample(_, offset) => offset.iter().all(|by| by.unsigned_abs() <= 1 << 24),
            Term::Index(_) | Term::Coin => true,
            Term::Unary(_, a) => a < at,
            Term::Binary(_, a, b) | Term::At(_, a, b) => a.max(b) < at,
            Term::Choose(a, b, c) => a.max(b).max(c) < at,
            Term::Entry(_) | Term::Lookup(..) => false,
        };
        if !self.terms.iter().enumerate().all(sound)
            || self.outputs.iter().any(|output| output.1 >= self.terms.len())
        {
            return Err(
                "it is too deep, a constant is not finite, or a term or an offset is out of range"
                    .into(),
            );
        }
        if self.terms.len() > MAX_TERMS
            || self.sampled().len() > 24
            || self.sources().len() > Self::MAX_SOURCES
        {
            return Err("a formula has at most 128 terms, with 24 samples from 6 values".into());
        }
        let planes: Vec<Plane> = self.outputs.iter().map(|output| output.0).collect();
        let alike = planes.iter().all(|plane| plane.size() == planes[0].size());
        if !(1..=8).contains(&planes.len()) || !alike || !share_a_value(&planes) {
            return Err("it writes 1 to 8 planes of one size and one value".into());
        }
        Ok(())
    }

    /// Each output reaches only as far as its own terms do, or a chain of shared passes would add up every reach.
    fn reach(&self) -> Reach {
        if self
            .terms
            .iter()
            .any(|term| matches!(term, Term::At(plane, ..) if !plane.value.is_table))
        {
            return Reach::Global("it looks samples up anywhere in the image");
        }
        let mut ties = vec![Tie::level(self.writes(), 0)];
        for &(written, result) in &self.outputs {
            let samples = self.samples_under(result);
            let rows = samples.iter().map(|(_, [down, _])| down.unsigned_abs() as usize).max();
            let planes = samples.iter().map(|sample| sample.0).chain([written]);
            ties.push(Tie::level(planes, rows.unwrap_or(0)));
        }
        Reach::Local(ties)
    }
}
