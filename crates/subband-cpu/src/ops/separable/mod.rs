//! Separable filters, with or without sampling, a row of the result at a time.
//!
//! Each channel sums rows of its sources, straight from the cache, into a line. The lines are extended,
//! and each result is a sum of shifted lines. So borders cost nothing but their own samples.

mod run;

use subband_backend::Plane;
use subband_backend::op::{Direction, Separable, Stationary, Stencil};
use subband_schedule::{Fold, channels};
use subband_signal::Extension;

use crate::runtime::kernel::Runs;
use crate::simd::loops::{ALIGN, Sample};

pub(crate) struct SeparableKernel<T> {
    /// Sampling by two, down in a split and up in a merge.
    sampling: Option<Direction>,
    squared: bool,
    lines: Vec<Line<T>>,
    sinks: Vec<Sink<T>>,
    /// What the one sink is added to.
    base: Option<Plane>,
    /// Rows this far apart read mostly the same ones, so they are made one after another.
    row_step: usize,
    runs: Runs,
    /// The samples between lines in the workspace. Each line is followed by two more for its phases.
    pitch: usize,
    /// Where a line's sample 0 lies.
    margin: usize,
}

/// A plane, filtered down its columns.
struct Source {
    plane: Plane,
    /// The offset and the weight of each tap.
    taps: Vec<(i64, f64)>,
    extension: Extension,
    /// The rows that are extended.
    rows: usize,
}

struct Line<T> {
    sources: Vec<Source>,
    /// The samples that are extended.
    len: usize,
    /// Each sample beyond them, as the sum of up to three: places in the line, and weights.
    borders: Vec<(usize, Vec<(usize, T)>)>,
}

struct Sink<T> {
    plane: Plane,
    /// Weights and places in the workspace: for all columns, or for the even and the odd ones.
    phases: Vec<Vec<(T, usize)>>,
}

/// A line before it has a place: its sources, its extension and length, and its taps for each sink.
struct Channel {
    sources: Vec<Source>,
    extension: Extension,
    len: usize,
    sinks: Vec<(Plane, Vec<(i64, f64)>)>,
}

impl<T: Sample> SeparableKernel<T> {
    pub fn separable(op: &Separable, threads: usize) -> Self {
        let (count, factor) = (op.bank.filters().len(), op.base.map_or(1.0, |base| base.factor));
        let [down, across] = op.bank.balanced();
        let taps = |filter: &[f64], factor: f64| -> Vec<(i64, f64)> {
            let weights = filter.iter().map(|tap| tap * factor);
            (op.bank.first().into()..).zip(weights).filter(|tap| tap.1 != 0.0).collect()
        };
        let extension = op.extension;
        let source = |plane: Plane, filter: usize| Source {
            plane,
            taps: taps(&down[filter], 1.0),
            extension,
            rows: plane.rows,
        };
        let channel = |k: usize| {
            let (sources, sinks): (Vec<_>, _) = match op.direction {
                Direction::Split => (
                    vec![source(op.image, k)],
                    (0..count)
                        .map(|n| (op.bands[k + n * count], taps(&across[n], factor)))
                        .collect(),
                ),
                Direction::Merge => (
                    (0..count).map(|n| source(op.bands[n + k * count], n)).collect(),
                    vec![(op.image, taps(&across[k], factor))],
                ),
            };
            Channel { len: sources[0].plane.cols, sources, extension, sinks }
        };
        let filters = Self::new((0..count).map(channel).collect(), Some(op.direction), threads);
        Self { base: op.base.map(|base| base.plane), ..filters }
    }

    pub fn stationary(op: &Stationary, threads: usize) -> Self {
        let lower = |channel: subband_schedule::Channel<'_>| {
            let source = |&(plane, stencil): &(Plane, &Stencil)| Source {
                plane,
                taps: stencil.terms().collect(),
                // A sign goes when the sample is squared.
                extension: unsigned(stencil.extension, op.squared),
                rows: plane.rows - stencil.ignored,
            };
            let across = channel.across[0].1;
            let (extension, len) =
                (unsigned(across.extension, op.squared), channel.down[0].0.cols - across.ignored);
            // A deep level reaches much further than the image is wide.
            let sink = |&(plane, stencil): &(Plane, &Stencil)| {
                let near =
                    |(offset, tap)| (Fold::new(extension, len).shorten(offset, plane.cols), tap);
                (plane, stencil.terms().map(near).collect())
            };
            let (sources, sinks) = (
                channel.down.iter().map(source).collect(),
                channel.across.iter().map(sink).collect(),
            );
            Channel { sources, extension, len, sinks }
        };
        let filters = Self::new(channels(op).into_iter().map(lower).collect(), None, threads);
        let row_step = op.bands.iter().map(|band| band.1[0].step).max().unwrap_or(1);
        Self { squared: op.squared, row_step, ..filters }
    }

    fn new(channels: Vec<Channel>, sampling: Option<Direction>, threads: usize) -> Self {
        let (rows, cols) = channels[0].sinks[0].0.size();
        // The first and the last position that a channel's taps read.
        let reach = |channel: &Channel| {
            let offsets = || channel.sinks.iter().flat_map(|sink| &sink.1).map(|tap| tap.0);
            let (least, most, last) =
                (offsets().min().unwrap_or(0), offsets().max().unwrap_or(0), cols as i64 - 1);
            match sampling {
                None => (least, last + most),
                Some(Direction::Split) => (least, 2 * last + most),
                Some(Direction::Merge) => (-most >> 1, (last + 1 - least) >> 1),
            }
        };
        let before = channels.iter().map(|channel| -reach(channel).0).fold(0, i64::max);
        let end = channels
            .iter()
            .map(|channel| (reach(channel).1 + 1).max(channel.len as i64))
            .fold(cols as i64, i64::max);
        let margin = (before as usize).next_multiple_of(2 * ALIGN);
        let pitch = (margin + end as usize).next_multiple_of(2 * ALIGN);

        let (mut lines, mut sinks) = (Vec::new(), Vec::<Sink<T>>::new());
        for channel in channels {
            let (start, (first, last)) = (3 * lines.len() * pitch, reach(&channel));
            let place = |position: i64| (margin as i64 + position) as usize;
            for (plane, taps) in &channel.sinks {
                let number = sinks.iter().take_while(|sink| sink.plane != *plane).count();
                let phases =
                    vec![Vec::new(); if sampling == Some(Direction::Merge) { 2 } else { 1 }];
                sinks.extend((number == sinks.len()).then_some(Sink { plane: *plane, phases }));
                for &(offset, tap) in taps {
                    let (phase, at) = match sampling {
                        None => (0, place(offset)),
                        Some(Direction::Split) => {
                            (0, (1 + place(offset) % 2) * pitch + place(offset) / 2)
                        }
                        Some(Direction::Merge) => (offset & 1, place(-(offset >> 1))),
                    };
                    sinks[number].phases[phase as usize].push((T::from_f64(tap), start + at));
                }
            }
            let Channel { sources, extension, len, .. } = channel;
            let border = |position: i64| {
                let terms = extension
                    .terms(position, len)
                    .map(|(at, weight)| (margin + at, T::from_f64(weight)));
                (place(position), terms.collect())
            };
            lines.push(Line {
                sources,
                len,
                borders: (first..0).chain(len as i64..=last).map(border).collect(),
            });
        }
        let runs = Runs::shared(rows, threads);
        Self {
            sampling,
            squared: false,
            lines,
            sinks,
            base: None,
            row_step: 1,
            runs,
            pitch,
            margin,
        }
    }
}

fn unsigned(extension: Extension, squared: bool) -> Extension {
    if squared && extension == Extension::Antisymmetric { Extension::Symmetric } else { extension }
}
