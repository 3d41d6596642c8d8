//! The noise's variance in each DCT band.
//!
//! Noise is a floor that many blocks share, and texture rises with a block's rank. So a spectrum is believed only where there
//! is such a floor. Otherwise the noise is taken for white, and for the less the steeper the rise.

use std::ops::{Range, RangeBounds};

use subband_backend::op::Along::{Columns, Inner, Rows};
use subband_backend::op::{Count, Expr, Table, Tabulate};

use super::usable::Usable;
use crate::statistics::tables::{Tables, flattened, not, ramp, towards};

/// No energy counts as less, so that ratios stay finite.
pub(super) const LEAST_ENERGY: f64 = 1e-16;

/// How many calm blocks a spectrum needs. It is fewer if they overlap less.
pub(super) fn calm_blocks(tables: &mut Tables) -> Expr {
    let count = (1024 / tables.grid().step.pow(2)).max(64);
    tables.list(1, |_| count as f64).into()
}

/// The length of a frequency's index. Along one axis, 8 is the Nyquist limit.
pub(super) fn radius(frequency: usize) -> f64 {
    ((frequency / 8) as f64).hypot((frequency % 8) as f64)
}

/// A row with 1 for the frequencies that have such a radius, and their number.
pub(super) fn within(tables: &mut Tables, radii: impl RangeBounds<f64>) -> (Table, f64) {
    let is_inside = |frequency| f64::from(radii.contains(&radius(frequency)));
    (tables.list(64, is_inside), (0..64).map(is_inside).sum())
}

/// The weights that rank blocks before anything is known of the noise.
pub(super) fn first_weights(tables: &mut Tables) -> Expr {
    tables.list(64, |frequency| (4.0 + radius(frequency)).recip()).into()
}

/// For each group of blocks, the mean energies of the calmest, and how many times as great those of the next are.
#[derive(Clone, Copy)]
struct Floor {
    calm: Table,
    rises: Table,
}

/// What a floor's spectrum looks like.
struct Verdict {
    /// How far it is believed, from 0 to 1.
    trust: Expr,
    /// The median rise of the loudest bands.
    rise: Expr,
    /// The tenth loudest band, and its ratio to the tenth quietest.
    loud: Expr,
    spread: Expr,
    /// The ratio of the coarse bands to the middle ones.
    slope: Expr,
}

impl Floor {
    /// Each group has `size` blocks. The arguments of [`Tables::calmest`] follow.
    fn new(
        tables: &mut Tables,
        (rows, size): (usize, &Expr),
        blocks: [Table; 2],
        weights: Expr,
    ) -> Self {
        let count = (size / 20.0).floor().max(calm_blocks(tables)).min((size / 3.0).floor());
        let times = tables.list(2, |cut| [1.0, 3.0][cut]);
        let counts = tables.map((rows, 2), count * times);
        let [calm, next] = tables
            .calmest(blocks, weights, counts)
            .map(|means| Expr::from(means).max(LEAST_ENERGY));
        Self {
            rises: tables.map((rows, 64), (next / &calm).min(1e6)),
            calm: tables.map((rows, 64), calm),
        }
    }

    /// The calm energies, moved towards the next by `share`.
    fn raised(self, share: impl Into<Expr>) -> Expr {
        towards(1.0, self.rises, share) * self.calm
    }

    /// The variance if the noise is white, and the rise of the fine bands.
    fn white(self, tables: &mut Tables) -> [Expr; 2] {
        let (fine, count) = within(tables, 6.0..);
        let rise = tables.median(self.rises, fine, count);
        let floors =
            tables.map((self.calm.rows, 64), self.raised(ramp(&rise, 1.1, 1.0) * (2.0 / 3.0)));
        [tables.median(floors, fine, count) * (Expr::from(1.05) / &rise).min(1.0).squared(), rise]
    }

    /// `is_chroma` is 1 for a colour difference, which has little texture. An image that `is_colour` holds no heights, and
    /// a camera's colour noise is as steep as those.
    fn judge(self, tables: &mut Tables, is_chroma: &Expr, is_colour: &Expr) -> Verdict {
        let (heard, count) = within(tables, 2.0..);
        let ranks = tables.ranks(self.calm, heard);
        let loud = tables.ranked(self.calm, ranks, count - 10.0);
        let spread = &loud / tables.ranked(self.calm, ranks, 9.0);
        let loudest = tables.map((self.calm.rows, 64), Expr::from(count - 24.5).less(ranks));
        let rise = tables.median(self.rises, loudest, 24.0);
        let any_rise = tables.median(self.rises, heard, count).max(&rise);
        let slope = self.level(tables, 2.0..3.0) / self.level(tables, 4.5..6.0);
        // A spectrum that is as steep as an image's own, or nearly white, must show a flatter floor.
        let doubt =
            is_chroma.choose(-0.2, ramp(&slope, 10.0, 15.0).max(ramp(&spread, 4.0, 2.5)) * 0.15);
        let flat = ramp(&rise, 1.14, 1.08).max(ramp(any_rise + doubt, 1.45, 1.27));
        let relief = is_colour.choose(0.0, self.relief(tables, &slope));
        let trust = flat * ramp(&spread, 1.5, 2.0) * (Expr::from(1.0) - relief);
        Verdict { trust: tables.map((self.calm.rows, 1), trust).into(), rise, loud, spread, slope }
    }

    /// The median calm energy of the frequencies with such `radii`.
    fn level(self, tables: &mut Tables, radii: Range<f64>) -> Expr {
        let (members, count) = within(tables, radii);
        tables.median(self.calm, members, count)
    }

    /// 1 for the spectrum of terrain, which is rough everywhere and so has a floor too. It is a power law, and
    /// rises all the way to the coarsest band. Blurred noise levels off there, or else has a far steeper `slope`.
    fn relief(self, tables: &mut Tables, slope: &Expr) -> Expr {
        let [first, second, third] =
            [1.0..1.1, 2.0..2.3, 2.8..3.2].map(|radii| self.level(tables, radii));
        ramp(first / &third, 14.0, 22.0) * ramp(second / third, 2.3, 2.9) * ramp(slope, 100.0, 50.0)
    }
}

/// What the blocks of all the channels say together.
pub(super) struct Pooled {
    floor: Floor,
    size: Expr,
    is_colour: bool,
    /// How random they look, from 0 to 1.
    pub randomness: Expr,
    /// The mean number of a block's samples that equal no neighbour.
    pub lone: Expr,
}

impl Pooled {
    /// A rough spectrum. Noise that depends on the brightness has a floor only among blocks of one level, so the `rises` within
    /// the bins of so many `binned` blocks count too.
    pub fn spectrum(&self, tables: &mut Tables, rises: Expr, binned: Expr) -> Table {
        let rises = tables.by_row(&[self.floor.rises.into(), rises]);
        let both = Floor {
            calm: tables.map((2, 64), self.floor.calm.into()),
            rises: tables.map((2, 64), rises),
        };
        let enough =
            not(tables.by_row(&[self.size.clone(), binned]).less(calm_blocks(tables) * 3.0));
        let trusts =
            both.judge(tables, &0.0.into(), &f64::from(self.is_colour).into()).trust * enough;
        let (trusts, [white, _]) = (tables.map((2, 1), trusts), self.floor.white(tables));
        let trust = Expr::from(trusts.row(0)).max(trusts.row(1));
        tables.map((1, 64), towards(white, self.floor.calm, trust).max(LEAST_ENERGY))
    }
}

/// `groups` has a row for each channel, with 0 for the usable blocks.
pub(super) fn pooled(tables: &mut Tables, usable: &Usable, groups: Table) -> Pooled {
    let (channels, len) = (groups.rows, Count::BLOCKS * groups.rows);
    let size = &usable.count * channels as f64;
    // A block's squared range over its variance is about 22 for noise, 8 for a wave, and 4 for two levels, as in text.
    let energy = tables.sum((1, len), 63, tables.energies(channels).along(Inner, Columns));
    let [least, greatest] =
        [0, 1].map(|end| flattened(tables.of_blocks(Tabulate::EXTREMES + end, 0..channels)));
    let crests =
        (Expr::from(greatest) - least).squared() * 64.0 / Expr::from(energy).max(LEAST_ENERGY);
    let crests = tables.map((1, len), crests);
    // A drawing has areas of one level. Noise, however weak or sparse, has samples that equal no neighbour.
    let lone = flattened(tables.of_blocks(Tabulate::LONE_SAMPLES, 0..channels));
    let [crest, lone] = [crests, lone].map(|row| {
        Expr::from(tables.sum((1, 1), len, row.inner() * (flattened(groups).inner() + 1.0)))
            / size.max(1.0)
    });

    let weights = first_weights(tables);
    let floor = Floor::new(tables, (1, &size), [groups, crests], weights);
    let randomness = ramp(crest.max(floor.calm.column(0)), 8.5, 10.5) * ramp(&lone, 0.2, 0.6);
    Pooled { floor, size, is_colour: channels > 1, randomness, lone }
}

pub(super) struct Bands {
    /// A row of 64 for each channel.
    pub variances: Table,
    /// For each channel, 1 unless its noise is white.
    pub shaped: Expr,
}

/// The noise of each of so many `channels`, in their `size` blocks that are `good`. `mixed` says whether they are a
/// brightness and two differences. The `camera` rule trusts uneven noise too.
pub(super) fn estimate(
    tables: &mut Tables,
    channels: usize,
    [good, size, mixed]: [&Expr; 3],
    camera: bool,
) -> Bands {
    let channel = tables.numbers(channels).along(Columns, Rows);
    let (groups, is_chroma) = (
        tables.map((channels, Count::BLOCKS), good.choose(&channel, -1.0)),
        channel.min(1.0) * mixed,
    );
    let [levels, least, greatest] = [Tabulate::MEAN, Tabulate::EXTREMES, Tabulate::EXTREMES + 1]
        .map(|row| tables.of_blocks(row, 0..channels));
    let range = tables.greatest(channels, Count::BLOCKS, greatest.inner())
        - tables.least((channels, 1), Count::BLOCKS, least.inner());
    let weights = first_weights(tables);
    let rough = Floor::new(tables, (channels, size), [groups, levels], weights);
    let [white, fine_rise] = rough.white(tables);
    let floor = Floor::new(
        tables,
        (channels, size),
        [groups, levels],
        Expr::from(1.0) / rough.raised(2.0 / 3.0),
    );
    let Verdict { trust, rise, loud, spread, slope } = floor.judge(tables, &is_chroma, mixed);

    // A camera's noise is uneven, and its calmest blocks understate it.
    let uneven = ramp(spread, 4.0, 7.0) * f64::from(camera);
    let calm = tables.map((channels, 64), floor.raised(&uneven * ramp(&rise, 1.05, 1.15)));
    // A pattern, unlike noise, fills its range in few standard deviations, or has next to nothing fine.
    let deviation = (tables.total(calm.columns(1, 63)) / 63.0).sqrt();
    let plausible = ramp(range / deviation, 5.0, 6.5)
        * ramp(&slope, 1200.0, 600.0)
        * not(size.less(calm_blocks(tables) * 3.0));
    let bounded = |trust: Expr| trust.max(&uneven * ramp(&rise, 2.3, 1.9)) * &plausible;
    // A floor in the colours alone may be the image's.
    let first = Expr::from(tables.map((1, 1), bounded(trust.clone())));
    let trust =
        tables.map((channels, 1), bounded(trust * is_chroma.choose(first * 0.75 + 0.25, 1.0)));

    // JPEG leaves the noise's coarse bands level, and keeps its quiet ones in some blocks only.
    let compressed = ramp(slope, 5.0, 3.0) * ramp(&fine_rise / rise.max(1.0), 1.05, 1.15);
    let lift = (fine_rise.clamp(1.0, 1.5).ln() * compressed * 3.0).exp();
    let lifted = (lift * calm).min(loud).max(calm);
    // In a colour image, a floor that rises is mostly a camera's noise, which is stronger than in its calmest blocks.
    let rise = rise.clamp(1.0, mixed * 0.2 + 1.0);
    let variances = towards(white, lifted * is_chroma.choose(rise.squared(), rise), trust);
    Bands {
        variances: tables.map((channels, 64), variances.max(LEAST_ENERGY)),
        shaped: Expr::from(0.0).less(trust),
    }
}
