//! Finds a reference's group. A vector holds neighbouring candidates of one row.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, f32x8, i32x8};
use subband_backend::op::Collaborate;

use super::tile::Room;

const PITCH: usize = Room::of(8).pitch;

/// The side of the largest window.
const SIDE: usize = 32;
/// So many rows of candidates share their loads.
const ROWS: usize = 8;
/// The key of a candidate outside the image.
const OUTSIDE: i32 = i32::MAX;

/// What is added to the distance of each candidate. A volume's are in the order of their numbers.
pub(super) fn penalties<T: Copy + Into<f64>>(
    op: &Collaborate,
    correlation: &[T],
) -> [[f32; SIDE]; SIDE] {
    if op.slice.is_some() {
        let penalty = |number: usize| {
            let at = [64, 8, 1]
                .into_iter()
                .map(|pitch| (number / pitch % 8).abs_diff(op.search.reach) * pitch);
            op.penalty() * correlation[at.sum::<usize>()].into().max(0.0)
        };
        return std::array::from_fn(|row| {
            std::array::from_fn(|col| penalty(row * SIDE + col) as f32)
        });
    }
    let penalty = |row: usize, col: usize| match [row, col].map(|at| at.abs_diff(op.search.reach)) {
        [down @ ..8, across @ ..8] => op.penalty() * correlation[8 * down + across].into().max(0.0),
        _ => 0.0,
    };
    std::array::from_fn(|row| std::array::from_fn(|col| penalty(row, col) as f32))
}

/// Writes the places in `guide` of the patches that are nearest to the `reference`. Along each axis, the image has `room`
/// for so many before it and after it.
#[inline(always)]
pub(super) fn find<S: Simd, const P: usize, const K: usize>(
    simd: S,
    (guide, reference): (&[f32], usize),
    reach: usize,
    room: [[usize; 2]; 2],
    penalties: &[[f32; SIDE]; SIDE],
    group: &mut [u32; K],
) {
    let (lanes, side) = (S::f32s::LEN, 2 * reach);
    let [rows, cols] =
        room.map(|[before, after]| reach.saturating_sub(before)..side.min(reach + after + 1));
    let first = reference - reach * PITCH - reach;
    let patch = &guide[reference..][..(P - 1) * PITCH + P];
    let mut keys = [[OUTSIDE; SIDE]; SIDE];
    let (mut least, mut greatest) = (S::i32s::splat(simd, OUTSIDE), S::i32s::splat(simd, 0));
    for left in (0..side).step_by(lanes) {
        let col = S::i32s::from_fn(simd, |lane| (left + lane) as i32);
        let inside = col.simd_ge(cols.start as i32) & col.simd_lt(cols.end as i32);
        for top in (0..side).step_by(ROWS) {
            let mut distances = [S::f32s::splat(simd, 0.0); ROWS];
            for across in 0..P {
                let column =
                    &guide[first + top * PITCH + left + across..][..(ROWS + P - 2) * PITCH + lanes];
                for down in 0..P {
                    let own = S::f32s::splat(simd, patch[down * PITCH + across]);
                    for (row, distance) in distances.iter_mut().enumerate() {
                        let apart =
                            S::f32s::from_slice(simd, &column[(row + down) * PITCH..][..lanes])
                                - own;
                        *distance = apart.mul_add(apart, *distance);
                    }
                }
            }
            for (row, distance) in (top..).zip(distances).filter(|(row, _)| rows.contains(row)) {
                let distance =
                    distance + S::f32s::from_slice(simd, &penalties[row][left..][..lanes]);
                // Whatever the distance, a key is neither negative nor that of the outside.
                let bits = (distance.bitcast::<S::i32s>() & 0x7fff_fc00).min(0x7f80_0000);
                let number = col + (row * side) as i32;
                let key = bits | number;
                let counts = inside & number.simd_ne((reach * side + reach) as i32);
                greatest = greatest.max(counts.select(key, greatest));
                let key = counts.select(key, S::i32s::splat(simd, OUTSIDE));
                least = least.min(key);
                key.store_slice(&mut keys[row][left..][..lanes]);
            }
        }
    }

    group[0] = reference as u32;
    let place = |at: usize| first + at / SIDE * PITCH + at % SIDE;
    choose(
        simd,
        keys[..side].as_flattened(),
        [least.reduce_min(), greatest.reduce_max()],
        place,
        group,
    );
}

/// [`find`] for cubes of 4, whose window is a cube of 8. A vector holds a row of it.
#[inline(always)]
pub(super) fn find_cubes<S: Simd, const K: usize>(
    simd: S,
    (guide, reference): (&[f32], usize),
    room: [[usize; 2]; 3],
    penalties: &[f32],
    group: &mut [u32; K],
) {
    const ROOM: Room = Room::of(4);
    let [slices, rows, cols] =
        room.map(|[before, after]| 4usize.saturating_sub(before)..8.min(after + 5));
    let first = reference - 4 * (ROOM.sheet + ROOM.pitch + 1);
    let patch = &guide[reference..][..Room::line(4, 15) + 4];
    let col = i32x8::from_fn(simd, |lane| lane as i32);
    let inside = col.simd_ge(cols.start as i32) & col.simd_lt(cols.end as i32);
    let mut keys = [OUTSIDE; 512];
    let (mut least, mut greatest) = (i32x8::splat(simd, OUTSIDE), i32x8::splat(simd, 0));
    for slice in slices {
        let mut distances = [f32x8::splat(simd, 0.0); ROWS];
        for start in (0..16).map(|column| column / 4 * ROOM.sheet + column % 4) {
            let column =
                &guide[first + slice * ROOM.sheet + start..][..(ROWS + 2) * ROOM.pitch + 8];
            for down in 0..4 {
                let own = f32x8::splat(simd, patch[start + down * ROOM.pitch]);
                for (row, distance) in distances.iter_mut().enumerate() {
                    let apart =
                        f32x8::from_slice(simd, &column[(row + down) * ROOM.pitch..][..8]) - own;
                    *distance = apart.mul_add(apart, *distance);
                }
            }
        }
        for (row, distance) in
            distances.into_iter().enumerate().filter(|(row, _)| rows.contains(row))
        {
            let at = 64 * slice + 8 * row;
            let distance = distance + f32x8::from_slice(simd, &penalties[at..][..8]);
            let number = col + at as i32;
            let key = (distance.bitcast::<i32x8<S>>() & 0x7fff_fc00).min(0x7f80_0000) | number;
            let counts = inside & number.simd_ne(4 * (64 + 8 + 1));
            greatest = greatest.max(counts.select(key, greatest));
            let key = counts.select(key, i32x8::splat(simd, OUTSIDE));
            least = least.min(key);
            key.store_slice(&mut keys[at..][..8]);
        }
    }
    group[0] = reference as u32;
    let place = |at: usize| first + at / 64 * ROOM.sheet + at / 8 % 8 * ROOM.pitch + at % 8;
    choose(simd, &keys, [least.reduce_min(), greatest.reduce_max()], place, group);
}

/// Fills a group after its reference, with the `place` of each of the least `keys`. Those inside lie from `low` to `high`.
#[inline(always)]
fn choose<S: Simd, const K: usize>(
    simd: S,
    keys: &[i32],
    [mut low, mut high]: [i32; 2],
    place: impl Fn(usize) -> usize,
    group: &mut [u32; K],
) {
    let lanes = S::f32s::LEN;
    // The keys differ, so bisection ends on a bound with just enough of them.
    let bound = loop {
        let (bound, mut counts) = (low + (high - low) / 2, [S::i32s::splat(simd, 0); 2]);
        for pair in keys.chunks_exact(2 * lanes) {
            for (count, keys) in counts.iter_mut().zip(pair.chunks_exact(lanes)) {
                *count = S::i32s::from_slice(simd, keys).simd_le(bound).select(*count + 1, *count);
            }
        }
        match ((counts[0] + counts[1]).reduce_sum() as usize).cmp(&(K - 1)) {
            std::cmp::Ordering::Less => low = bound + 1,
            std::cmp::Ordering::Equal => break bound,
            std::cmp::Ordering::Greater => high = bound - 1,
        }
    };
    let mut members = group[1..].iter_mut();
    for (pair, keys) in keys.chunks_exact(2 * SIDE).enumerate() {
        let mut chosen = 0;
        for (n, keys) in keys.chunks_exact(lanes).enumerate() {
            chosen |= S::i32s::from_slice(simd, keys).simd_le(bound).to_bitmask() << (n * lanes);
        }
        for member in members.by_ref().take(chosen.count_ones() as usize) {
            let at = 2 * SIDE * pair + chosen.trailing_zeros() as usize;
            *member = place(at) as u32;
            chosen &= chosen - 1;
        }
    }
}
