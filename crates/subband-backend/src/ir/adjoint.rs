//! The adjoint of a linear program: its ops backwards, each transposed.
//!
//! Where an op reads past a border, its transpose writes past it into a wider array, which a [`Refold`] folds back.

use std::collections::HashMap;

use subband_signal::{Bank, Coset, Extension};

use crate::op::Direction::{self, Merge, Split};
use crate::op::{Expr, Lift, Map, Op, Overlay, Polynomial, Refold, Separable, Stationary, Stencil};
use crate::{Error, Plane, Program, Result, Role, Value};

struct Reverse {
    program: Program,
    /// For each value of the original: the weighted values that sum to its adjoint.
    terms: HashMap<Value, Vec<(Value, f64)>>,
    /// The outputs that one op can write directly.
    direct: HashMap<Value, Value>,
    /// What the current op reads and writes in place of the original's values.
    mirrors: HashMap<Value, Value>,
}

impl Program {
    /// The transposed program: its inputs are shaped like this one's outputs, and its outputs like the inputs.
    ///
    /// Every op must be a `Resize`, `Separable`, `Stationary`, `Lift` or `Polynomial` that reads the whole of its values.
    pub fn adjoint(&self) -> Result<Self> {
        self.check_complete()?;
        let mut program = Self::new(self.dtype(), self.batch());
        let terms = self
            .outputs()
            .map(|value| (value, vec![(program.input(value.samples), 1.0)]))
            .collect();
        let outputs =
            Vec::from_iter(self.inputs().map(|value| (value, program.output(value.samples))));
        let alone = |(value, _): &(Value, Value)| {
            let mut readers =
                self.ops().iter().filter(|op| op.reads().iter().any(|plane| plane.value == *value));
            let based = |op: &Op| matches!(op, Op::Separable(Separable { base: Some(_), .. }));
            readers.next().is_some_and(|op| !based(op)) && readers.next().is_none()
        };
        let direct = outputs.iter().copied().filter(alone).collect();
        let mut reverse = Reverse { program, terms, direct, mirrors: HashMap::new() };
        self.ops().iter().rev().try_for_each(|op| reverse.push(op))?;
        for plane in self
            .ops()
            .iter()
            .flat_map(Op::reads)
            .filter(|plane| matches!(plane.value.role, Role::Input(_)))
        {
            if let Some(&(_, output)) = outputs
                .iter()
                .find(|(value, _)| *value == plane.value && !reverse.direct.contains_key(value))
            {
                reverse.direct.insert(plane.value, output);
                reverse.sum(plane, Some(output))?;
            }
        }
        reverse.program.check_complete().map(|()| reverse.program)
    }
}

fn flipped(direction: Direction) -> Direction {
    if direction == Split { Merge } else { Split }
}

fn sides(plane: Plane) -> [usize; 2] {
    [plane.rows, plane.cols]
}

impl Reverse {
    /// The adjoint of the value of `plane`, in `to` if that is given.
    fn sum(&mut self, plane: Plane, to: Option<Value>) -> Result<Value> {
        let terms = self.terms.remove(&plane.value).unwrap_or_default();
        if let ([(only, 1.0)], None) = (&terms[..], to) {
            return Ok(*only);
        }
        let all = |value: Value| value.plane(0, value.samples / plane.cols, plane.cols);
        let sum = terms
            .into_iter()
            .fold(Expr::from(0.0), |sum, (value, weight)| sum + Expr::from(all(value)) * weight);
        let to = to.unwrap_or_else(|| self.program.temporary(plane.value.samples));
        self.program.push(Map::new([(all(to), sum)])).map(|()| to)
    }

    fn mirror(&self, plane: Plane) -> Plane {
        Plane { value: self.mirrors[&plane.value], ..plane }
    }

    fn push(&mut self, op: &Op) -> Result<()> {
        self.mirrors.clear();
        for plane in op.writes() {
            if !self.mirrors.contains_key(&plane.value) {
                let sum = self.sum(plane, None)?;
                self.mirrors.insert(plane.value, sum);
            }
        }
        let (mut reads, mut weight) = (op.reads(), 1.0);
        if let Op::Separable(Separable { base: Some(base), .. }) = op {
            self.terms
                .entry(base.plane.value)
                .or_default()
                .push((self.mirrors[&op.writes()[0].value], 1.0));
            weight = base.factor;
            reads.pop();
        }
        for Plane { value, .. } in reads {
            if !self.mirrors.contains_key(&value) {
                let term = self
                    .direct
                    .get(&value)
                    .copied()
                    .unwrap_or_else(|| self.program.temporary(value.samples));
                self.mirrors.insert(value, term);
                self.terms.entry(value).or_default().push((term, weight));
            }
        }
        match op {
            Op::Resize(op) => {
                let overlays = [Overlay::new(0, Extension::Symmetric); 2];
                self.program.push(Refold::new(vec![(
                    self.mirror(op.output),
                    self.mirror(op.input),
                    overlays,
                )]))
            }
            Op::Separable(op) => self.separable(op),
            Op::Stationary(op) if !op.squared => self.stationary(op),
            Op::Lift(op) => self.lift(op),
            Op::Polynomial(op) => {
                let mut op = Polynomial { direction: flipped(op.direction), ..op.clone() };
                for branch in &mut op.branches {
                    (branch.parent, branch.children) = (
                        self.mirror(branch.parent),
                        branch.children.map(|child| self.mirror(child)),
                    );
                }
                self.program.push(op)
            }
            _ => Err(Error::Unsupported(format!("the op '{}' has no adjoint", op.name()))),
        }
    }

    /// Each step goes the other way between the cosets.
    fn lift(&mut self, op: &Lift) -> Result<()> {
        let mut op = Lift { direction: flipped(op.direction), ..op.clone() };
        op.lifting.taps.reverse();
        op.lifting.gains = op.lifting.gains.map(f64::recip);
        for (target, factor) in &mut op.lifting.steps {
            (*target, *factor) =
                (if *target == Coset::Even { Coset::Odd } else { Coset::Even }, -*factor);
        }
        for node in &mut op.nodes {
            (node.parent, node.children) =
                (self.mirror(node.parent), node.children.map(|child| self.mirror(child)));
        }
        self.program.push(op)
    }

    fn separable(&mut self, op: &Separable) -> Result<()> {
        let (image, bands) =
            (self.mirror(op.image), Vec::from_iter(op.bands.iter().map(|&band| self.mirror(band))));
        let (first, taps, splits) =
            (i64::from(op.bank.first()), op.bank.taps() as i64, op.direction == Split);
        let (source, result) = if splits { (image, bands[0]) } else { (bands[0], image) };
        // The first sample that was read, and the end of those along each axis.
        let start = if splits { first } else { (2 - first - taps).div_euclid(2) };
        let ends = sides(result).map(|len| {
            if splits {
                2 * len as i64 - 2 + first + taps
            } else {
                (len as i64 + 1 - first).div_euclid(2)
            }
        });
        let inside = start >= 0 && (0..2).all(|axis| ends[axis] <= sides(source)[axis] as i64);
        let wraps = sides(image) == sides(bands[0]).map(|len| 2 * len)
            && (op.extension == Extension::Periodic
                || (splits && op.extension == Extension::Periodization));
        let transposed =
            |bank, image, bands| Separable::new(flipped(op.direction), bank, image, bands);
        if wraps || inside || op.extension == Extension::Zero {
            let extension = if wraps { Extension::Periodic } else { Extension::Zero };
            return self
                .program
                .push(transposed(op.bank.clone(), image, bands).extended(extension));
        }

        let size = ((ends[0] - start).max(1) as usize, (ends[1] - start).max(1) as usize);
        let bank = Bank::new(
            op.bank.filters().to_vec(),
            if splits { 0 } else { first + 2 * start } as i32,
        )?;
        let (mut wide, narrow) = (
            vec![self.program.temporary_plane(size.0, size.1)],
            if splits { vec![image] } else { bands.clone() },
        );
        if let details @ 1.. = narrow.len() - 1 {
            wide.extend(self.program.temporary_planes(&vec![size; details]));
        }
        let filter = if splits {
            transposed(bank, wide[0], bands)
        } else {
            transposed(bank, image, wide.clone())
        };
        self.program.push(filter.extended(Extension::Zero))?;
        let overlays = [Overlay::new(start, op.extension); 2];
        self.program.push(Refold::new(
            wide.into_iter().zip(narrow).map(|(wide, narrow)| (wide, narrow, overlays)).collect(),
        ))
    }

    fn stationary(&mut self, op: &Stationary) -> Result<()> {
        let (image, splits) = (self.mirror(op.image), op.direction == Split);
        let stencils = |axis: usize| op.bands.iter().map(move |band| &band.1[axis]);
        let last =
            |stencil: &Stencil| stencil.first + ((stencil.taps.len() - 1) * stencil.step) as i64;
        let wraps = op.bands.iter().all(|(band, stencils)| {
            band.size() == image.size()
                && stencils
                    .iter()
                    .all(|one| (one.extension, one.ignored) == (Extension::Periodic, 0))
        });
        let starts = [0, 1]
            .map(|axis| stencils(axis).map(|one| one.first).min().filter(|_| !wraps).unwrap_or(0));
        let reversed = |pair: &[Stencil; 2]| {
            [0, 1].map(|axis| {
                let (taps, extension) = (
                    pair[axis].taps.iter().rev().copied(),
                    if wraps { Extension::Periodic } else { Extension::Zero },
                );
                Stencil::new(
                    Vec::from_iter(taps),
                    starts[axis] - last(&pair[axis]),
                    pair[axis].step,
                    extension,
                )
            })
        };
        let mut bands = Vec::from_iter(
            op.bands.iter().map(|(band, pair)| (self.mirror(*band), reversed(pair))),
        );
        if wraps {
            return self.program.push(Stationary::new(flipped(op.direction), image, bands));
        }

        let result = sides(if splits { bands[0].0 } else { image });
        let [rows, cols] = [0, 1].map(|axis| {
            result[axis] + (stencils(axis).map(last).max().unwrap_or(0) - starts[axis]) as usize
        });
        let narrow = if splits { vec![image] } else { bands.iter().map(|band| band.0).collect() };
        let wide = self.program.temporary_planes(&vec![(rows, cols); narrow.len()]);
        if !splits {
            bands.iter_mut().zip(&wide).for_each(|(band, wide)| band.0 = *wide);
        }
        self.program.push(Stationary::new(
            flipped(op.direction),
            if splits { wide[0] } else { image },
            bands,
        ))?;
        let overlays = |pair: &[Stencil; 2]| {
            [0, 1].map(|axis| Overlay {
                ignored: pair[axis].ignored,
                ..Overlay::new(starts[axis], pair[axis].extension)
            })
        };
        let planes = wide
            .into_iter()
            .zip(narrow)
            .zip(&op.bands)
            .map(|((wide, narrow), band)| (wide, narrow, overlays(&band.1)));
        self.program.push(Refold::new(planes.collect()))
    }
}
