//! A block marches down a strip, on the rows and columns that its filters' dilation connects.

use subband_backend::op::{Direction, Stationary, Stencil};
use subband_backend::{Error, Plane, Result, Role};

use super::parts::{self, SECTOR, THREADS};
use super::{Constant, Field, Launch, Record, Table, Target};
use crate::channels;
use crate::step::values;
use crate::{Channel, Fold};

/// A plane that is read, with every filter that reads it along each axis.
struct Source<'a> {
    plane: Plane,
    stencils: [Vec<&'a Stencil>; 2],
}

impl Source<'_> {
    fn offsets(&self, axis: usize) -> impl Iterator<Item = i64> {
        self.stencils[axis].iter().flat_map(|stencil| stencil.terms()).map(|term| term.0)
    }

    fn first(&self, axis: usize) -> i64 {
        self.offsets(axis).min().unwrap_or(0)
    }

    fn fold(&self, axis: usize) -> Fold {
        let stencil = self.stencils[axis][0];
        Fold::new(stencil.extension, [self.plane.rows, self.plane.cols][axis] - stencil.ignored)
    }
}

/// The widest spacing that holds every tap along an axis, and how many of its points they span.
#[derive(Clone, Copy)]
struct Lattice {
    step: usize,
    taps: usize,
}

impl Lattice {
    fn of(sources: &[Source<'_>], axis: usize) -> Result<Self> {
        fn gcd(a: usize, b: usize) -> usize {
            if b == 0 { a } else { gcd(b, a % b) }
        }
        let distances = || {
            sources.iter().flat_map(|source| {
                let first = source.first(axis);
                source.offsets(axis).map(move |offset| (offset - first) as usize)
            })
        };
        let step = distances().fold(0, gcd).max(1);
        match distances().max().unwrap_or(0) / step + 1 {
            taps @ ..=129 => Ok(Self { step, taps }),
            taps => Err(Error::Unsupported(format!(
                "these filters span {taps} evenly spaced taps together, and a GPU takes 129: use the CPU"
            ))),
        }
    }
}

/// Products for a kernel to unroll: `to += weight · from`, where both are indices.
#[derive(Default)]
struct Products(Vec<(usize, usize, f64)>);

impl Products {
    fn constants(
        mut self,
        [count, to, from, weight]: [&'static str; 4],
    ) -> [(&'static str, Constant); 4] {
        // The kernel declares arrays of these, which may not be empty.
        self.0.extend(self.0.is_empty().then_some((0, 0, 0.0)));
        [
            (count, Constant::Int(self.0.len())),
            (to, Constant::Ints(self.0.iter().map(|product| product.0).collect())),
            (from, Constant::Ints(self.0.iter().map(|product| product.1).collect())),
            (weight, Constant::Reals(self.0.iter().map(|product| product.2).collect())),
        ]
    }
}

/// The sources, and the number of each channel's first.
fn sources<'a>(op: &'a Stationary, channels: &[Channel<'a>]) -> (Vec<Source<'a>>, Vec<usize>) {
    if op.direction == Direction::Split {
        let stencils = [0, 1].map(|axis| op.bands.iter().map(|band| &band.1[axis]).collect());
        return (vec![Source { plane: op.image, stencils }], vec![0; channels.len()]);
    }
    let (mut sources, mut firsts) = (Vec::new(), Vec::new());
    for Channel { down, across } in channels {
        firsts.push(sources.len());
        sources.extend(
            down.iter()
                .map(|&(plane, down)| Source { plane, stencils: [vec![down], vec![across[0].1]] }),
        );
    }
    (sources, firsts)
}

pub(super) fn launch(op: &Stationary, target: &Target<'_>) -> Result<Launch> {
    let (hardware, channels, split) =
        (target.hardware, channels(op), op.direction == Direction::Split);
    let (sources, firsts) = sources(op, &channels);
    let sinks: Vec<Plane> =
        if split { op.bands.iter().map(|band| band.0).collect() } else { vec![op.image] };
    let ([down, across], (height, width)) =
        ([Lattice::of(&sources, 0)?, Lattice::of(&sources, 1)?], sinks[0].size());

    // Columns go in groups that adjoin in memory, as wide as the halo that they cause allows.
    let affordable =
        |group: &usize| group * (across.taps - 1) <= if *group <= SECTOR { 128 } else { 64 };
    let mut groups = [32, 16, 8, 4, 2].into_iter().filter(|group| across.step % group == 0);
    let group = groups.find(affordable).unwrap_or(1);
    let halo = (group * (across.taps - 1)).next_multiple_of(32);
    let line = width.div_ceil(across.step) * group;
    let widest = if hardware.tuned { line.next_multiple_of(32) } else { THREADS };
    // A small image is bound by latency, so it takes narrow strips and few turns.
    let small = hardware.tuned && hardware.caps_registers && !target.is_busy(height * width / 512);
    let strip = (THREADS >> u32::from(small)).min(hardware.threads - halo).min(widest);
    let threads = strip + halo;
    let room = hardware.shared_bytes / (2 * channels.len() * threads * target.dtype.bytes());
    let stencils = channels.iter().flat_map(|channel| &channel.down);
    let products: usize = stencils.map(|(_, stencil)| stencil.terms().count()).sum();
    let light = target.dtype.bytes() == 4 && products <= 24;
    let most_rows = if small && light {
        6
    } else if hardware.caps_registers {
        4
    } else {
        2
    };
    let rows = room.clamp(1, most_rows);

    let (mut down_products, mut across_products) = (Products::default(), Products::default());
    for (c, (channel, first)) in channels.iter().zip(firsts.iter().copied()).enumerate() {
        for (s, (_, stencil)) in (first..).zip(&channel.down) {
            let slot =
                |offset: i64| down.taps - 1 - (offset - sources[s].first(0)) as usize / down.step;
            let start = c * (rows + down.taps - 1);
            down_products
                .0
                .extend(stencil.terms().map(|(offset, tap)| (start + slot(offset), s * rows, tap)));
        }
        for (plane, stencil) in &channel.across {
            let sink = sinks.iter().take_while(|sink| *sink != plane).count();
            let slot =
                |offset: i64| (offset - sources[first].first(1)) as usize / across.step * group;
            across_products.0.extend(
                stencil.terms().map(|(offset, tap)| (sink, c * rows * threads + slot(offset), tap)),
            );
        }
    }

    let (phases, strips) = ((across.step / group).min(width.div_ceil(group)), line.div_ceil(strip));
    let (residues, column) = (down.step.min(height), height.div_ceil(down.step));
    // Short filters fit in 72 registers, which leaves room for 864 threads.
    let resident = if light && !small { (864 / threads).clamp(1, 8) } else { 1 };
    // Memory takes writes best in the order of their addresses, which short runs keep to. A merge mostly
    // reads, and would read its halo again for each run.
    let tallest = if split { 12.max(2 * (down.taps - 1)) } else { 128.max(4 * down.taps) };
    let runs = (hardware.processors * if small { 3 } else { resident.max(2) }
        / (phases * strips * residues * target.batch))
        .max(column.div_ceil(tallest));
    let run = (column.div_ceil(runs) + down.taps - 1).next_multiple_of(rows) + 1 - down.taps;

    let values = values(sinks.iter().copied());
    let sink_values =
        sinks.iter().map(|sink| values.partition_point(|value| value.index < sink.value.index));
    let finals = sinks.iter().map(|sink| usize::from(split && sink.value.role != Role::Temporary));
    let weighted =
        sources.iter().any(|source| [0, 1].iter().any(|&axis| source.fold(axis).outside != 1.0));
    let folds = sources.iter().flat_map(|source| {
        [(0, down), (1, across)].map(|(axis, lattice)| {
            parts::fold(source.fold(axis), source.first(axis), lattice.step as i64)
        })
    });
    let planes = sources.iter().map(|source| source.plane).chain(sinks.iter().copied());
    let planes = planes.map(|plane| {
        Record(vec![("at", Field::offset(plane.offset)), ("cols", Field::int(plane.cols))])
    });
    let mut launch = Launch {
        kernel: "stationary",
        constants: vec![
            ("SOURCES", Constant::Int(sources.len())),
            ("CHANNELS", Constant::Int(channels.len())),
            ("SINKS", Constant::Int(sinks.len())),
            ("CHANNEL_SOURCES", Constant::Ints(firsts)),
            ("SINK_VALUES", Constant::Ints(sink_values.collect())),
            ("ROWS", Constant::Int(rows)),
            ("CARRIED", Constant::Int(down.taps - 1)),
            ("STRIP", Constant::Int(strip)),
            ("GROUP", Constant::Int(group)),
            ("REACH", Constant::Int(across.taps - 1)),
            ("WEIGHTED", Constant::Flag(weighted)),
            ("SQUARED", Constant::Flag(op.squared)),
            ("FINAL", Constant::Ints(finals.collect())),
            ("RESIDENT", Constant::Int(resident)),
        ],
        starts_early: true,
        threads,
        blocks: phases * strips * residues * column.div_ceil(run),
        shared_samples: 2 * channels.len() * rows * threads,
        args: Record(vec![
            ("rows", Field::int(height)),
            ("cols", Field::int(width)),
            ("row_step", Field::int(down.step)),
            ("col_step", Field::int(across.step)),
            ("groups", Field::int(line / group)),
            ("phases", Field::int(phases)),
            ("strips", Field::int(strips)),
            ("residues", Field::int(residues)),
            ("run", Field::int(run)),
        ]),
        tables: vec![
            Table::constant("folds", "Fold", folds.collect()),
            Table::constant("planes", "Plane", planes.collect()),
        ],
        ..Launch::default()
    };
    launch.constants.extend(down_products.constants([
        "DOWN_PRODUCTS",
        "DOWN_TO",
        "DOWN_FROM",
        "DOWN",
    ]));
    launch.constants.extend(across_products.constants([
        "ACROSS_PRODUCTS",
        "ACROSS_TO",
        "ACROSS_FROM",
        "ACROSS",
    ]));
    launch.bind_sinks(&values);
    launch.bind_sources(&sources.iter().map(|source| source.plane.value).collect::<Vec<_>>());
    Ok(launch)
}
