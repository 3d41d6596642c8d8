//! A warp marches down a strip, four columns to a lane, with its window of rows in registers.

use subband_backend::op::Direction;
use subband_backend::{DType, Plane, Result};

use super::{Binding, Constant, Field, Launch, Record, Table, Target, lift};
use crate::March;

/// As measured on an H100.
struct Tuning {
    /// Warps on each processor, which bounds their registers.
    resident: usize,
    /// Turns of the loop whose loads are in flight.
    ahead: usize,
    /// Turns after which the largest window is back in its registers.
    unroll: usize,
    /// The most rows for a warp.
    tallest: usize,
}

impl Tuning {
    fn of(march: &March, target: &Target<'_>) -> Self {
        let large = target.hardware.tuned && march.fine.samples() * target.batch > 1 << 23;
        let (resident, ahead, tallest) = match march.levels {
            _ if target.dtype == DType::F64 => (8, 2, 128),
            // A pyramid step alone has little to compute, so few warps with long runs do best.
            0 if large => (8, 6, 256),
            0 => (12, 4, 128),
            _ => (16, 2, 128),
        };
        Self {
            resident,
            ahead,
            unroll: if march.levels == 0 { 4 } else { march.lag() / 2 + 2 },
            tallest,
        }
    }
}

/// The march, and the launch that must follow it if it has a seam.
pub(super) fn launches(march: &March, target: &Target<'_>) -> Result<(Launch, Option<Launch>)> {
    let March { fine, coarse, detail, levels, phases, .. } = *march;
    let split = march.direction == Direction::Split;
    let lanes = target.hardware.lanes.unwrap_or(32);
    let halo = march.lag().next_multiple_of(4);
    let strip = 4 * lanes - 2 * halo;
    let strips = fine.cols.div_ceil(strip);
    let Tuning { resident, ahead, unroll, tallest } = Tuning::of(march, target);
    let warps = target.hardware.processors * resident;
    let threads = target.hardware.march_threads;
    let rows = rows_per_warp(fine.rows, strips * target.batch, warps, tallest);

    let aligned = |plane: Plane, to: usize| (plane.offset | plane.value.samples).is_multiple_of(to);
    let wide = target.hardware.tuned
        && fine.cols % 4 == 0
        && aligned(fine, 4)
        && aligned(coarse, 2)
        && aligned(detail, if levels == 0 { 4 } else { 2 })
        && phases.iter().all(|phase| phase.offset % 2 == 0);
    let binding = |name, plane: Plane, writes, width| Binding {
        width,
        aligned: wide,
        ..Binding::new(name, plane.value, writes)
    };
    // The kernel declares arrays of these, which may not be empty.
    let steps = if levels == 0 { &[(subband_signal::Coset::Even, 0.0)] } else { &march.steps[..] };
    let phase_at =
        |k: usize| Field::offset(if levels == 0 { detail.offset } else { phases[k].offset });
    let mut launch = Launch {
        kernel: "march",
        constants: vec![
            ("SPLIT", Constant::Flag(split)),
            ("WIDE", Constant::Flag(wide)),
            ("LIFTS", Constant::Flag(levels > 0)),
            ("SEAM", Constant::Flag(march.seam.is_some())),
            ("LANES", Constant::Int(lanes)),
            ("HALO", Constant::Int(halo)),
            ("RESIDENT", Constant::Int(resident)),
            ("AHEAD", Constant::Int(ahead)),
            ("UNROLL", Constant::Int(unroll)),
            ("DOWN_REACH", Constant::Int(march.down.len() - 1)),
            ("DOWN", Constant::Reals(march.down.clone())),
            ("UP_REACH", Constant::Int(march.up.len() - 1)),
            ("UP", Constant::Reals(march.up.clone())),
            ("DEPTH", Constant::Int(levels * steps.len())),
            ("STEPS", Constant::Int(steps.len())),
            ("TARGETS", Constant::Ints(steps.iter().map(|step| step.0 as usize).collect())),
            ("FACTORS", Constant::Reals(steps.iter().map(|step| step.1).collect())),
            ("GAINS", Constant::Reals(phases.iter().map(|phase| phase.gain).collect())),
        ],
        threads,
        blocks: (strips * fine.rows.div_ceil(rows)).div_ceil(threads / lanes),
        shared_samples: 0,
        bindings: vec![
            binding("fine", fine, !split, 4),
            binding("coarse", coarse, split, 2),
            binding("detail", detail, split, if levels == 0 { 4 } else { 2 }),
        ],
        args: Record(vec![
            ("height", Field::int(fine.rows)),
            ("width", Field::int(fine.cols)),
            ("strips", Field::int(strips)),
            ("rows", Field::int(rows)),
            ("pitch", Field::int(march.pitch)),
            ("fine_at", Field::offset(fine.offset)),
            ("coarse_at", Field::offset(coarse.offset)),
            ("phase0_at", phase_at(0)),
            ("phase1_at", phase_at(1)),
            ("phase2_at", phase_at(2)),
            ("phase3_at", phase_at(3)),
        ]),
        ..Launch::default()
    };
    let Some(seam) = &march.seam else { return Ok((launch, None)) };
    let mut keeps = vec![false; launch.blocks * threads / lanes];
    let mend = lift::near_cuts(&seam.lift, target, |child, [r, c]| {
        // The odd child holds the row below, and a warp's rows start one above its top.
        keeps[(r as usize + child + 1) % fine.rows / rows * strips + c as usize / strip] = true;
    })?;
    let rows = keeps
        .into_iter()
        .map(|keeps| Record(vec![("near_seam", Field::Int(keeps.into()))]))
        .collect();
    launch.tables.push(Table::stored("warps", "Warp", rows));
    launch.bindings.push(binding("seam", seam.lift.nodes[0].parent, true, 2));
    launch
        .constants
        .push(("SEAM_GAINS", Constant::Reals(seam.phases.map(|phase| phase.gain).to_vec())));
    let names = ["seam0_at", "seam1_at", "seam2_at", "seam3_at"];
    launch
        .args
        .0
        .extend(names.into_iter().zip(seam.phases.map(|phase| Field::offset(phase.offset))));
    Ok((launch, Some(mend)))
}

/// Tall runs waste less on their halo, but the warps should fill the device a whole number of times.
fn rows_per_warp(height: usize, strips: usize, resident_warps: usize, tallest: usize) -> usize {
    let waves = (height * strips).div_ceil(tallest * resident_warps);
    let runs = (waves * resident_warps / strips).max(1);
    height.div_ceil(runs).next_multiple_of(2).max(4)
}
