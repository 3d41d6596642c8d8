//! Cuts a program at its reductions, so that each piece is local and can go through in strips.
//!
//! No image is stored between the stages: each starts again from the inputs, with the results of the reductions so far.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use subband_signal::Axis;

use super::definition::{Definition, Reach};
use super::geometry::is_number;
use crate::op::{Map, Op, Term};
use crate::{Plane, Program, Result, Role, Value};

/// Where an input of a stage comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Feed {
    /// The whole program's input with this number.
    Input(usize),
    /// The result of the op with this number.
    Reduction(usize),
    /// Each row's number in the whole image, which a strip cannot tell.
    RowNumbers,
    /// Each sample's [`Term::Coin`], likewise.
    Coins,
}

/// What one pass over the image makes.
pub(crate) struct Stage {
    /// The numbers of the ops that the host works out from it. A stage with none makes outputs.
    pub reductions: Vec<usize>,
    /// The wanted values that need no computing.
    pub ready: Vec<(Value, Feed)>,
    pub program: Program,
    /// One for each of its inputs.
    pub feeds: Vec<Feed>,
    /// For each of its outputs, that value in the whole program.
    pub results: Vec<Value>,
}

fn is_reduction(op: &Op) -> bool {
    matches!(op.definition().reach(), Reach::Reduction) && !op.reads().into_iter().all(is_number)
}

/// The stages of a program for one image, in order.
pub(crate) fn stages(whole: &Program) -> Result<Vec<Stage>> {
    // A value's depth is the number of passes that must come before it.
    let mut depths = vec![0; whole.values().len()];
    let mut rounds = Vec::<Vec<usize>>::new();
    let mut numbers = HashSet::new();
    for (number, op) in whole.ops().iter().enumerate() {
        let mut depth = op.reads().iter().map(|plane| depths[plane.value.index]).max().unwrap_or(0);
        if is_reduction(op) {
            rounds.resize(rounds.len().max(depth + 1), Vec::new());
            rounds[depth].push(number);
            depth += 1;
        }
        for plane in op.writes() {
            depths[plane.value.index] = depth;
            numbers.extend(is_number(plane).then_some(plane.value));
        }
    }
    let mut stages = Vec::new();
    for reductions in rounds {
        let wanted = reductions.iter().map(|&number| whole.ops()[number].reads()[0].value);
        stages.push(Stage::new(whole, &Vec::from_iter(wanted), reductions)?);
    }
    let (numbers, pictures): (Vec<_>, _) =
        whole.outputs().partition(|value| numbers.contains(value));
    for outputs in [pictures, numbers].into_iter().filter(|outputs| !outputs.is_empty()) {
        stages.push(Stage::new(whole, &outputs, Vec::new())?);
    }
    Ok(stages)
}

impl Stage {
    fn new(whole: &Program, wanted: &[Value], reductions: Vec<usize>) -> Result<Self> {
        let mut given: HashMap<Value, Feed> = whole.inputs().zip((0..).map(Feed::Input)).collect();
        for (number, op) in whole.ops().iter().enumerate().filter(|(_, op)| is_reduction(op)) {
            given.insert(op.writes()[0].value, Feed::Reduction(number));
        }
        let mut needed: HashSet<Value> =
            wanted.iter().copied().filter(|value| !given.contains_key(value)).collect();
        let mut ops = Vec::new();
        for op in whole.ops().iter().rev().filter(|op| !is_reduction(op)) {
            if op.writes().iter().any(|plane| needed.contains(&plane.value)) {
                needed.extend(op.reads().iter().chain(&op.writes()).map(|plane| plane.value));
                ops.push(op.clone());
            }
        }

        let program = Program::new(whole.dtype(), 1);
        let mut stage =
            Self { reductions, ready: Vec::new(), program, feeds: Vec::new(), results: Vec::new() };
        let mut values = HashMap::new();
        for &value in whole.values() {
            let role = match given.get(&value) {
                Some(&feed) => {
                    stage.ready.extend(wanted.contains(&value).then_some((value, feed)));
                    stage.feeds.extend(needed.contains(&value).then_some(feed));
                    Role::Input(0)
                }
                None if wanted.contains(&value) => {
                    stage.results.push(value);
                    Role::Output(0)
                }
                None => Role::Temporary,
            };
            if needed.contains(&value) {
                values.insert(value, stage.program.declare_like(Value { role, ..value }));
            }
        }
        let mut places = HashMap::new();
        let mut joined = HashMap::new();
        for mut op in ops.into_iter().rev() {
            for plane in op.definition_mut().planes_mut() {
                plane.value = values[&plane.value];
            }
            stage.feed_places(&mut op, &mut places);
            if let Op::Map(map) = &mut op
                && map.sources().len() > Map::MAX_SOURCES
            {
                stage.join_sources(map, &mut joined)?;
            }
            stage.program.push(op)?;
        }
        Ok(stage)
    }

    /// Makes room for a feed: two of a formula's sources, inputs if it has any, are copied into one value, and read from there.
    fn join_sources(
        &mut self,
        map: &mut Map,
        known: &mut HashMap<[Plane; 2], Vec<Plane>>,
    ) -> Result<()> {
        let size = map.outputs[0].0.size();
        let mut planes = map.reads();
        planes.retain(|plane| plane.size() == size && plane.samples() == plane.value.samples);
        planes
            .sort_by_key(|plane| (!matches!(plane.value.role, Role::Input(_)), plane.value.index));
        planes.dedup();
        let [first, second, ..] = planes[..] else { return Ok(()) };
        let pair = [first, second];
        if let Entry::Vacant(new) = known.entry(pair) {
            let copies = self.program.temporary(2 * first.samples()).planes(&[size; 2]);
            self.program.push(Map::new(copies.iter().copied().zip(pair.map(Into::into))))?;
            new.insert(copies);
        }
        for plane in map.planes_mut() {
            if let Some(at) = pair.iter().position(|one| one == plane) {
                *plane = known[&pair][at];
            }
        }
        Ok(())
    }

    /// Has a formula read what depends on its place in the whole image.
    fn feed_places(&mut self, op: &mut Op, known: &mut HashMap<(Feed, usize, usize), Plane>) {
        let Op::Map(map) = op else { return };
        let written = map.outputs[0].0;
        for term in map.terms.iter_mut().filter(|_| !is_number(written)) {
            let key @ (feed, rows, cols) = match term {
                Term::Index(Axis::Row) => (Feed::RowNumbers, written.rows, 1),
                Term::Coin => (Feed::Coins, written.rows, written.cols),
                _ => continue,
            };
            let plane = known.entry(key).or_insert_with(|| {
                self.feeds.push(feed);
                self.program.input(rows * cols).plane(0, rows, cols)
            });
            *term = Term::Sample(*plane, [0, 0]);
        }
    }
}
