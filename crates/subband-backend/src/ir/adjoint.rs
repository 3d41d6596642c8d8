//! The adjoint of a linear program: its ops backwards, each transposed.
//!
//! Where an op reads past a border, its transpose writes past it into a wider array, which a [`Refold`](crate::op::Refold) folds back.

use std::collections::HashMap;

use crate::op::{Expr, Map, Op, Separable};
use crate::{Error, Plane, Program, Result, Role, Value};

/// The adjoint program, while it is written.
pub(crate) struct Reverse {
    pub program: Program,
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
    /// Every op must be a `Resize`, `Separable`, `Axial`, `Stationary`, `Lift` or `Polynomial` that reads the whole of its values.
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

pub(crate) fn no_adjoint(name: &str) -> Error {
    Error::Unsupported(format!("the op '{name}' has no adjoint"))
}

pub(crate) fn sides(plane: Plane) -> [usize; 2] {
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

    /// What stands for a plane of the current op.
    pub fn mirror(&self, plane: Plane) -> Plane {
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
        op.definition().push_adjoint(self)
    }
}
