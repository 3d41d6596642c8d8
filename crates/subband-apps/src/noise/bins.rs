//! The noise's variance at each of a few levels of brightness.

use subband_backend::op::Along::{Columns, Inner, Rows};
use subband_backend::op::{Count, Expr, Table, Tabulate};

use super::bands::{self, LEAST_ENERGY, Pooled, radius, within};
use super::usable::Usable;
use crate::statistics::tables::{Tables, equal, flattened, not, ramp};

pub(super) const BINS: usize = 12;
/// So many blocks set the edges between the bins.
const PROBES: usize = 512;
/// A bin needs so many blocks.
const LEAST_SIZE: f64 = 64.0;

/// All but the first and the last are rows with an entry for each bin.
pub(super) struct Bins {
    /// For each channel, a row with each block's bin, or −1.
    pub labels: Table,
    pub sizes: Table,
    /// 1 if it has enough blocks.
    pub full: Table,
    pub levels: Table,
    /// They are relative to that of all the blocks.
    pub variances: Table,
    /// 1 where the spectrum is that of the noise, and 0 where it is far from that.
    pub purities: Table,
    /// The standard error of the logarithm of a variance.
    pub error: Expr,
}

/// The levels between the bins. They lie halfway between equal widths and equal counts.
fn edges(tables: &mut Tables, levels: Table, members: Table) -> Table {
    let places = tables.probes(PROBES, levels.rows);
    let probed = |table: Table| flattened(table).lookup(places);
    let levels = tables.map((1, PROBES), probed(levels));
    let members = tables.map((1, PROBES), probed(members) + 1.0);
    let (ranks, count) = (tables.ranks(levels, members), tables.total(members));
    let tail = (&count / 200.0).floor();
    let [low, high] =
        [tail.clone(), &count - tail - 1.0].map(|rank| tables.ranked(levels, ranks, rank));
    let scaled = ((levels.inner() - &low) / (high - low).max(1e-12)).clamp(0.0, 1.0);
    let place = (ranks.inner() / count.max(1.0) + scaled) * (BINS / 2) as f64;
    let edge = tables.list(BINS - 1, |edge| (edge + 1) as f64);
    let is_above = not(place.less(edge)) * members.inner();
    tables.least((1, BINS - 1), PROBES, is_above.choose(levels.inner(), 1e30))
}

/// `pooled` has a row for each channel, with 0 for the usable blocks and −1 for the others.
pub(super) fn measure(tables: &mut Tables, usable: &Usable, pooled: Table, found: &Pooled) -> Bins {
    let (each, levels) =
        ((pooled.rows, Count::BLOCKS), tables.of_blocks(Tabulate::MEAN, 0..pooled.rows));
    let edges = edges(tables, levels, pooled);
    let passed = (0..BINS - 1).map(|edge| Expr::from(levels).less(edges.column(edge)));
    let label = passed.fold(Expr::from((BINS - 1) as f64), |label, below| label - below);
    let labels = tables.map(each, Expr::from(usable.good).choose(label, -1.0));
    let (all, bin) = (flattened(labels), tables.numbers(BINS));
    let sizes = tables.sum((BINS, 1), all.cols, equal(all.inner(), bin.along(Columns, Rows)));
    let (times, least) = (tables.list(2, |cut| (cut + 1) as f64), bands::calm_blocks(tables) / 4.0);
    let counts = tables.map((BINS, 2), (Expr::from(sizes) / 6.0).floor().max(&least) * times);
    let weights = bands::first_weights(tables);
    let [calm, next] = tables.calmest([labels, levels], weights, counts);

    let size = sizes.along(Inner, Columns);
    let weight = not(size.less(least * 2.0)) * size;
    let rise = (next.along(Inner, Columns) / calm.along(Inner, Columns).max(LEAST_ENERGY)).min(3.0);
    let [binned, rises] = [(1, weight.clone()), (64, weight * rise)]
        .map(|(cols, term)| Expr::from(tables.sum((1, cols), BINS, term)));
    let bands = found.spectrum(tables, rises / binned.max(1.0), binned);
    let loud = within(tables, 2.0..).0;
    let greatest = tables.greatest(1, 64, bands.inner() * loud.inner());
    let heard = not(Expr::from(bands).less(greatest * 0.1)) * within(tables, 1.1..).0;
    let (heard, radii) = (tables.map((1, 64), heard), tables.list(64, radius));
    let (count, order) = (tables.total(heard), tables.ranks(radii, heard));

    // Texture is strongest in the coarse bands.
    let ratios =
        tables.map((BINS, 64), (Expr::from(calm).max(LEAST_ENERGY) / bands).clamp(1e-6, 1e6));
    let (fifth, half) = ((&count / 5.0).floor().max(1.0), (&count / 2.0).floor());
    let coarse = tables.map((1, 64), Expr::from(order).less(&fifth) * heard);
    let fine = tables.map((1, 64), not(Expr::from(order).less(&half)) * heard);
    let coarse = tables.median(ratios, coarse, fifth).max(1e-6);
    let fine = tables.median(ratios, fine, &count - half).max(1e-6);
    let variance = tables.median(ratios, heard, &count).clamp(1e-6, &fine);
    let purity = ramp((&coarse / &fine).max(fine / coarse), 3.0, 1.3);
    let [full, levels, variances, purities] =
        [not(Expr::from(sizes).less(LEAST_SIZE)), calm.column(0).into(), variance, purity]
            .map(|formula| tables.map((BINS, 1), formula).reshaped(1, BINS));
    let error = tables.number((Expr::from(60.0) / count.max(1.0)).min(2.0) * 0.12);
    Bins { labels, sizes: sizes.reshaped(1, BINS), full, levels, variances, purities, error }
}

impl Bins {
    /// For each block, whether it is usable and has no channel in a bin that is `dropped`, unless that leaves only half.
    pub fn without(&self, tables: &mut Tables, usable: &Usable, dropped: Table) -> Expr {
        let kept = |axis| {
            let stays = (0..self.labels.rows)
                .map(|channel| not(dropped.lookup(self.labels.row(channel).along(Rows, axis))));
            stays.fold(usable.good.along(Rows, axis), |all, own| all * own)
        };
        let count = Expr::from(tables.sum((1, 1), Count::BLOCKS, kept(Inner)));
        let enough = usable.count.less(&count * 2.0);
        enough.choose(kept(Columns), usable.good)
    }

    /// In each of so many columns, the least of `formula` over the full bins, which are along the inner axis.
    pub fn least(&self, tables: &mut Tables, cols: usize, formula: Expr) -> Expr {
        tables.least((1, cols), BINS, self.full.inner().choose(formula, 1e6)).into()
    }
}
