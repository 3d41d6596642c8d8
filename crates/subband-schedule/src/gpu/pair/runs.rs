//! Cuts strips into runs of rows, one for each block.
//!
//! A block has a processor to itself, and each run warms up for over a hundred rows. So pairs that can run side by
//! side share the processors out, and each has fewer and taller runs.

use subband_backend::op::Direction;

use super::{Shape, strips};
use crate::gpu::{Field, Launch, Target};
use crate::{LiftPair, Schedule, Step};

/// A pair's launch, before its strips are cut.
pub(super) struct Strips {
    pub launch: Launch,
    pub shape: Shape,
    pub direction: Direction,
    /// The size of each tree's root.
    pub size: (usize, usize),
    pub trees: usize,
    /// The strips of one image, in all its trees.
    pub count: usize,
    pub warm_up: usize,
}

impl Strips {
    fn blocks(&self, height: usize) -> usize {
        self.count * self.size.0.div_ceil(height)
    }

    /// The rows that the busiest processor goes through.
    fn longest(&self, height: usize, target: &Target<'_>) -> usize {
        (self.blocks(height) * target.batch).div_ceil(target.slots()) * (height + self.warm_up)
    }

    fn time(&self, height: usize, target: &Target<'_>) -> usize {
        self.longest(height, target) * self.shape.row_time
    }

    /// The rows that a run may have, from the most down.
    fn heights(&self, target: &Target<'_>) -> impl Iterator<Item = usize> {
        (1..=target.slots()).map(|runs| self.size.0.div_ceil(runs).next_multiple_of(8))
    }

    /// The height at which it ends soonest, if it has all the processors.
    fn quickest(&self, target: &Target<'_>) -> usize {
        self.heights(target).min_by_key(|&height| self.time(height, target)).unwrap_or(self.size.0)
    }
}

/// Whether the kernel can run `pair`, and is faster than a pass for each level.
pub(in crate::gpu) fn pays(pair: &LiftPair, target: &Target<'_>) -> bool {
    strips(pair, target).is_some_and(|strips| {
        let useful = strips.size.0 * strips.size.1 * strips.trees * target.batch;
        let rows = strips.longest(strips.quickest(target), target) * target.slots();
        let efficiency = useful as f64 / (rows * strips.shape.span as usize) as f64;
        efficiency >= strips.shape.least_efficiency || target.hardware.always_fuses
    })
}

/// The launches of `pairs`, which are a step of `schedule`.
pub(in crate::gpu) fn launches(
    pairs: &[LiftPair],
    schedule: &Schedule,
    target: &Target<'_>,
) -> Vec<Launch> {
    let all = |pairs: &[LiftPair]| {
        let fused = |pair| strips(pair, target).expect("it was fused for this target");
        Vec::from_iter(pairs.iter().map(fused))
    };
    let samples = |pairs: &[LiftPair]| pairs[0].trees[0][0].parent.value.samples;
    let other_scale = |count: usize, wanted: usize| {
        let found = schedule.steps.iter().find_map(|step| match step {
            Step::LiftPairs(others) if others[0].direction == pairs[0].direction => {
                (others.len() == count && samples(others) == wanted).then(|| all(others))
            }
            _ => None,
        });
        found.filter(|_| schedule.placement.overlaps())
    };
    // Levels 1 and 2 are one pair. Levels 3 and 4 are two, one for each half of the directions.
    let own = all(pairs);
    let shared = if own.len() == 1 {
        let halves = other_scale(2, 4 * samples(pairs));
        halves
            .and_then(|halves| beside_coarser(&halves, &own[0], target))
            .map(|heights| vec![heights[2]])
    } else {
        let coarser = other_scale(1, samples(pairs) / 4);
        let allowed = in_turn(&own, target);
        coarser
            .and_then(|coarser| beside_coarser(&own, &coarser[0], target))
            .or_else(|| side_by_side(&[(&own[0], allowed), (&own[1], allowed)], target))
    };
    let heights =
        shared.unwrap_or_else(|| own.iter().map(|strips| strips.quickest(target)).collect());
    let cut = |(strips, height): (Strips, usize)| {
        let mut launch = Launch { blocks: strips.blocks(height), ..strips.launch };
        launch.args.0.push(("run_rows", Field::int(height)));
        launch
    };
    own.into_iter().zip(heights).map(cut).collect()
}

/// The time of one after the other, each on all the processors.
fn in_turn(all: &[Strips], target: &Target<'_>) -> usize {
    all.iter().map(|strips| strips.time(strips.quickest(target), target)).sum()
}

/// The heights of both `halves`, and of the next scale's first pair beside them.
///
/// The halves may take a third longer, since the coarser scales are a third as much work. That pair must end sooner,
/// since its scale has more to do. In a merge it also starts late, after its own third level.
fn beside_coarser(halves: &[Strips], coarser: &Strips, target: &Target<'_>) -> Option<Vec<usize>> {
    let time = in_turn(halves, target);
    let sooner = if coarser.direction == Direction::Merge { time * 4 / 5 } else { time };
    side_by_side(
        &[(&halves[0], time * 4 / 3), (&halves[1], time * 4 / 3), (coarser, sooner)],
        target,
    )
}

/// For each, the tallest runs that end within its time. Nothing if there are more of them than processors.
fn side_by_side(all: &[(&Strips, usize)], target: &Target<'_>) -> Option<Vec<usize>> {
    let tallest = |&(strips, allowed): &(&Strips, usize)| {
        strips.heights(target).find(|&height| strips.time(height, target) <= allowed)
    };
    let heights: Vec<usize> = all.iter().map(tallest).collect::<Option<_>>()?;
    let blocks: usize = all.iter().zip(&heights).map(|(each, &height)| each.0.blocks(height)).sum();
    (blocks * target.batch <= target.slots()).then_some(heights)
}
