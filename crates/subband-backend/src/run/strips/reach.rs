//! How far up and down a program looks, from its ops alone.

use std::collections::HashMap;

use subband_signal::Wrap;

use crate::op::{Branch, Lift, Op, Sheet, Surface};
use crate::{Plane, Program};

/// Rows of the finest plane are the unit. Row `i` of a plane with the pitch `p` lies at `i·p`.
#[derive(Debug)]
pub(super) struct Reach {
    pitches: HashMap<Plane, usize>,
    /// A row of a result depends on rows within this distance, and near either end on both ends.
    pub halo: usize,
    /// A shift by a multiple of this keeps every sample on its lattice.
    pub period: usize,
}

/// Planes that one op ties together, each with the log of its pitch over the finest one's.
struct Tie {
    planes: Vec<(Plane, i32)>,
    /// How far a written row is from those it needs, in rows of the finest plane.
    reach: usize,
}

impl Reach {
    /// Or why the program needs the whole picture at once.
    pub fn of(program: &Program) -> Result<Self, String> {
        if program.ops().iter().any(|op| {
            matches!(op, Op::Reduce(_) | Op::Hysteresis(_) | Op::Connect(_) | Op::Regional(_))
        }) {
            return Err("it takes statistics of the whole picture".into());
        }
        let ties = program.ops().iter().map(ties).collect::<Result<Vec<_>, _>>()?;
        let pitches = pitches(&ties.iter().flatten().collect::<Vec<_>>())
            .ok_or("its arrays do not line up by rows")?;
        let mut reaches = HashMap::<Plane, usize>::new();
        for (op, ties) in program.ops().iter().zip(&ties) {
            let writes = op.writes();
            for Tie { planes, reach } in ties {
                let before =
                    planes.iter().filter_map(|(plane, _)| reaches.get(plane)).max().unwrap_or(&0);
                let after = before + reach * (pitches[&planes[0].0] >> planes[0].1);
                reaches.extend(
                    planes
                        .iter()
                        .filter(|(plane, _)| writes.contains(plane))
                        .map(|(plane, _)| (*plane, after)),
                );
            }
        }
        let period = 2 * pitches.values().max().unwrap_or(&1);
        let halo = reaches.values().max().unwrap_or(&0).next_multiple_of(period);
        Ok(Self { pitches, halo, period })
    }

    /// Of a plane that some op uses.
    pub fn pitch(&self, plane: Plane) -> usize {
        self.pitches[&plane]
    }

    /// The most by which the last row of a plane lies from the end of a picture of `rows`.
    pub fn overhang(&self, rows: usize) -> usize {
        self.pitches
            .iter()
            .map(|(plane, pitch)| (plane.rows * pitch).abs_diff(rows))
            .max()
            .unwrap_or(0)
    }
}

/// `None` unless the ties join all planes and agree, and planes of one value lie apart.
fn pitches(ties: &[&Tie]) -> Option<HashMap<Plane, usize>> {
    let mut logs = HashMap::from([(ties.first()?.planes[0].0, 0)]);
    let mut rest = ties.to_vec();
    while !rest.is_empty() {
        let anchor = |(at, tie): (usize, &&Tie)| {
            tie.planes.iter().find_map(|(plane, own)| Some((at, logs.get(plane)? - own)))
        };
        let (at, base) = rest.iter().enumerate().find_map(anchor)?;
        for (plane, own) in &rest.remove(at).planes {
            (*logs.entry(*plane).or_insert(base + own) == base + own).then_some(())?;
        }
    }
    let mut planes: Vec<Plane> = logs.keys().copied().collect();
    planes.sort_by_key(|plane| (plane.value.index, plane.offset));
    let apart = planes.windows(2).all(|pair| {
        pair[0].value != pair[1].value || pair[0].offset + pair[0].samples() <= pair[1].offset
    });
    let finest = *logs.values().min().filter(|_| apart)?;
    logs.into_iter()
        .map(|(plane, log)| (log - finest < 24).then(|| (plane, 1 << (log - finest))))
        .collect()
}

fn ties(op: &Op) -> Result<Vec<Tie>, String> {
    let planes = || op.reads().into_iter().chain(op.writes());
    let level = |reach: usize| Tie { planes: planes().map(|plane| (plane, 0)).collect(), reach };
    let no_rule = || format!("its op '{}' has no rule for strips", op.name());
    Ok(vec![match op {
        Op::Resize(op) => level(2 * op.output.rows.saturating_sub(op.input.rows)),
        Op::Stationary(op) => {
            let offsets = op.bands.iter().flat_map(|(_, [down, _])| down.terms());
            level(offsets.map(|(offset, _)| offset.unsigned_abs() as usize).max().unwrap_or(0))
        }
        Op::Dense(op) => {
            level(op.first[0].abs().max(op.first[0] + op.height() as i64 - 1) as usize)
        }
        Op::Separable(bank) => {
            let (first, result) = (bank.bank.first(), op.writes()[0]);
            let halved = |plane: Plane| {
                bank.bands.contains(&plane) || (plane != bank.image && result != bank.image)
            };
            let reach = first.abs().max(first + bank.bank.taps() as i32 - 1) as usize;
            Tie { planes: planes().map(|plane| (plane, halved(plane).into())).collect(), reach }
        }
        Op::Reversible(op) => Tie {
            planes: planes().map(|plane| (plane, (plane != op.image).into())).collect(),
            reach: 3,
        },
        Op::Quadrature(op) => {
            let outputs = op.outputs.iter().map(|&plane| (plane, op.stride.ilog2() as i32));
            Tie {
                planes: [(op.input, 0)].into_iter().chain(outputs).collect(),
                reach: op.radius + op.first.unsigned_abs() as usize,
            }
        }
        Op::Window(op) => {
            return Ok(op.surfaces.iter().map(|surface| sliding(surface, op.side)).collect());
        }
        Op::Polynomial(op) => {
            let tie = |branch: &Branch| Tie {
                planes: [branch.parent]
                    .into_iter()
                    .chain(branch.children)
                    .map(|plane| (plane, 0))
                    .collect(),
                reach: op.degree()
                    * (op.quadrant.len() - 1)
                    * (branch.p[0] + branch.q[0].abs()) as usize,
            };
            return Ok(op.branches.iter().map(tie).collect());
        }
        Op::Map(map) => level(map.reach().ok_or_else(no_rule)?),
        Op::Lift(op) => return lifting(op),
        Op::Gather(op) => return op.sheets.iter().map(gathering).collect(),
        _ => return Err(no_rule()),
    }])
}

fn sliding(surface: &Surface, side: usize) -> Tie {
    let (stride, results) =
        (surface.weights.len(), [surface.mean].into_iter().chain(surface.deviation));
    let planes =
        results.map(|plane| (plane, 0)).chain([(surface.input, stride.max(1).ilog2() as i32)]);
    Tie { planes: planes.collect(), reach: side / 2 + Surface::NODES * stride }
}

fn check_plain(wrap: Wrap) -> Result<(), String> {
    if wrap != Wrap::PLAIN {
        return Err(
            "the toolbox's boundary joins distant rows, which the periodic one does not".into()
        );
    }
    Ok(())
}

fn gathering(sheet: &Sheet) -> Result<Tie, String> {
    let planes = sheet.inputs.into_iter().chain([sheet.output]).map(|plane| (plane, 0)).collect();
    check_plain(sheet.wrap).map(|()| Tie { planes, reach: sheet.first[0].unsigned_abs() as usize })
}

fn lifting(op: &Lift) -> Result<Vec<Tie>, String> {
    op.nodes.iter().try_for_each(|node| check_plain(node.wrap))?;
    let taps = op.lifting.taps.len();
    let ties = op.nodes.iter().map(|node| {
        let (partner, halved) =
            (node.p[0].unsigned_abs() as usize, node.sampling.child().shifts[0] as i32);
        let span: usize =
            node.axes().iter().map(|axis| (taps - 1) * axis[0].unsigned_abs() as usize).sum();
        // A stencil of odd length is centred on the partner. A child keeps a sample at its even partner's row.
        let reach = op.lifting.steps.len() * (span.div_ceil(2) + taps % 2 * partner) + partner + 2;
        Tie {
            planes: vec![(node.parent, 0), (node.children[0], halved), (node.children[1], halved)],
            reach,
        }
    });
    Ok(ties.collect())
}
