//! How a program's planes line up by rows, and how far up and down it looks, from its ops alone.

use std::collections::HashMap;

use super::definition::{Reach, Tie};
use crate::op::Op;
use crate::{Plane, Program, Result, Value};

/// Whether a plane holds a statistic or the like, which is the same for every strip.
pub(crate) fn is_number(plane: Plane) -> bool {
    plane.value.is_table || (plane.rows == 1 && plane.cols <= 2)
}

/// Rows of the finest plane are the unit. Row `i` of a plane with the pitch `p` lies at `i·p`.
#[derive(Debug)]
pub(crate) struct Geometry {
    /// Each plane with its pitch, in the order of memory. Numbers have none.
    pub planes: Vec<(Plane, usize)>,
    /// The height of the shortest of the finest planes.
    pub rows: usize,
    /// A row of a result depends on rows within this distance, and near either end on both ends.
    pub halo: usize,
    /// A shift by a multiple of this keeps every sample on its lattice.
    pub period: usize,
}

impl Geometry {
    /// The error says why the program needs the whole image at once.
    pub fn of(program: &Program) -> Result<Self, &'static str> {
        let ties = program.ops().iter().map(ties).collect::<Result<Vec<_>, _>>()?;
        let pitches = pitches(ties.iter().flatten().collect()).ok_or(MISALIGNED)?;
        let mut reaches = HashMap::<Plane, usize>::new();
        for (op, ties) in program.ops().iter().zip(&ties) {
            let writes = op.writes();
            for Tie { planes, reach } in ties {
                let before = planes.iter().filter_map(|(plane, _)| reaches.get(plane)).max();
                let after = before.unwrap_or(&0) + reach * (pitches[&planes[0].0] >> planes[0].1);
                let written = planes.iter().filter(|(plane, _)| writes.contains(plane));
                reaches.extend(written.map(|(plane, _)| (*plane, after)));
            }
        }
        let coarsest = 2 * pitches.values().max().unwrap_or(&1);
        let keeps_lattices = |period: &usize| {
            program.ops().iter().all(|op| period.is_multiple_of(op.definition().period()))
        };
        let period = (coarsest..).step_by(coarsest).find(keeps_lattices).ok_or(MISALIGNED)?;
        let halo = reaches.values().max().unwrap_or(&0).next_multiple_of(period);
        let mut planes = Vec::from_iter(pitches);
        planes.sort_by_key(|(plane, _)| (plane.value.index, plane.offset));
        let overlap = |pair: &[(Plane, usize)]| {
            let [first, second] = [pair[0].0, pair[1].0];
            first.value == second.value && first.offset + first.samples() > second.offset
        };
        let mentioned = program.ops().iter().flat_map(|op| [op.reads(), op.writes()].concat());
        let mut numbers = mentioned.filter(|&plane| is_number(plane));
        let mixed = numbers.any(|number| planes.iter().any(|one| one.0.value == number.value));
        if mixed || planes.windows(2).any(overlap) {
            return Err(MISALIGNED);
        }
        let finest = planes.iter().filter(|(_, pitch)| *pitch == 1);
        let rows = finest.map(|(plane, _)| plane.rows).min().unwrap_or(0);
        Ok(Self { planes, rows, halo, period })
    }

    /// The most by which the last row of a plane lies from the end of the image.
    pub fn overhang(&self) -> usize {
        let ends = self.planes.iter().map(|(plane, pitch)| plane.rows * pitch);
        ends.map(|end| end.abs_diff(self.rows)).max().unwrap_or(0)
    }

    /// `program` for an image of `height`, which is shorter by a multiple of the period, and what stands there for
    /// each of [`Self::planes`]. Its constants stay those of the whole image.
    pub fn shrink(&self, program: &Program, height: usize) -> Result<(Program, Vec<Plane>)> {
        let missing = self.rows - height;
        let mut strip = Program::new(program.dtype(), program.batch());
        let mut planes = Vec::new();
        for value in program.values() {
            let own = self.planes[planes.len()..].iter().take_while(|one| one.0.value == *value);
            let sizes = Vec::from_iter(
                own.map(|(plane, pitch)| (plane.rows - missing / pitch, plane.cols)),
            );
            let samples = sizes.iter().map(|(rows, cols)| rows * cols).sum();
            let samples = if sizes.is_empty() { value.samples } else { samples };
            planes.extend(strip.declare_like(Value { samples, ..*value }).planes(&sizes));
        }
        let places: HashMap<Plane, Plane> =
            self.planes.iter().map(|one| one.0).zip(planes.iter().copied()).collect();
        for op in program.ops() {
            let mut op = op.clone();
            for plane in op.definition_mut().planes_mut() {
                *plane = places.get(plane).copied().unwrap_or(*plane);
            }
            strip.push(op)?;
        }
        Ok((strip, planes))
    }
}

const MISALIGNED: &str = "its arrays do not line up by rows";
pub(crate) const TOO_FAR: &str =
    "its filters reach too far for strips, which fewer levels or shorter filters would not";

/// The op's ties, without the planes that are numbers.
fn ties(op: &Op) -> Result<Vec<Tie>, &'static str> {
    let mut ties = match op.definition().reach() {
        Reach::Local(ties) => ties,
        Reach::Global(why) => return Err(why),
        Reach::Reduction if op.reads().into_iter().all(is_number) => return Ok(Vec::new()),
        Reach::Reduction => return Err("it takes statistics of the whole image"),
    };
    if op.writes().into_iter().any(is_number) && !op.reads().into_iter().all(is_number) {
        return Err(TOO_FAR);
    }
    ties.iter_mut().for_each(|tie| tie.planes.retain(|(plane, _)| !is_number(*plane)));
    ties.retain(|tie| !tie.planes.is_empty());
    Ok(ties)
}

/// `None` unless the ties agree.
fn pitches(mut rest: Vec<&Tie>) -> Option<HashMap<Plane, usize>> {
    let mut logs = HashMap::<Plane, i32>::new();
    let tallest = rest.iter().flat_map(|tie| &tie.planes).map(|(plane, _)| plane.rows).max();
    while let Some(first) = rest.first() {
        let anchor = |(at, tie): (usize, &&Tie)| {
            tie.planes.iter().find_map(|(plane, own)| Some((at, logs.get(plane)? - own)))
        };
        // Planes that no op joins to the others may have any pitch, and their heights suggest the best.
        let (plane, own) = first.planes[0];
        let apart = (0, (tallest? as f64 / plane.rows as f64).log2().round() as i32 - own);
        let (at, base) = rest.iter().enumerate().find_map(anchor).unwrap_or(apart);
        for (plane, own) in &rest.remove(at).planes {
            if *logs.entry(*plane).or_insert(base + own) != base + own {
                return None;
            }
        }
    }
    let finest = logs.values().copied().min().unwrap_or(0);
    let pitch =
        |(plane, log): (Plane, i32)| (log - finest < 24).then(|| (plane, 1usize << (log - finest)));
    logs.into_iter().map(pitch).collect()
}
