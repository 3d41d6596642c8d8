//! Which blocks may speak for the noise.

use subband_backend::op::Along::{Columns, Inner};
use subband_backend::op::{Count, Expr, Table, Tabulate};

use super::bands::{LEAST_ENERGY, within};
use crate::statistics::tables::{Tables, flattened, not};

/// A block with so many constant rows or columns is of a bar, a letter or a blown highlight.
const FLAT_LINES: f64 = 2.0;
/// A block that reaches so many times as far from its mean on one side as on the other has a star, a dot or a stroke.
const LOPSIDED: f64 = 7.0;
/// That does not hold if so many samples share its nearer end, as where few photons were counted.
const ZEROS: f64 = 8.0;
/// So many blocks are searched for the energy that most have.
const PROBES: usize = 256;
/// The logarithm of a block's fine energy is mostly within this of its mean, if the block has only noise.
const SCATTER: f64 = 0.4;
/// A block with less than this share of that energy is of another part of the image.
const QUIET: f64 = 0.25;

pub(super) struct Usable {
    /// A row with 1 for each such block.
    pub good: Table,
    pub count: Expr,
    /// Whether the noise is cut off at black or white.
    pub clipped: Expr,
    /// Whether most blocks reach black, as where few photons were counted.
    pub at_black: Expr,
    /// The share of their samples that are not holes.
    pub density: Expr,
}

/// With `holes`, the plane after the `channels` says which samples are there.
pub(super) fn find(tables: &mut Tables, channels: usize, holes: bool) -> Usable {
    let each = (1, Count::BLOCKS);
    let row = |row: usize| tables.of_blocks(row, 0..channels);
    let [least, greatest, at_least, at_greatest, flat] =
        [0, 1, 2, 3, 4].map(|n| row(Tabulate::EXTREMES + n));
    let validity = holes.then(|| tables.of_blocks(Tabulate::MEAN, channels..channels + 1));

    let flat =
        (1..channels).fold(Expr::from(flat.row(0)), |least, channel| least.min(flat.row(channel)));
    let has_spike = |channel: usize| {
        let mean = Expr::from(tables.of_blocks(Tabulate::MEAN, channel..channel + 1));
        let [down, up] = [&mean - least.row(channel), Expr::from(greatest.row(channel)) - &mean];
        let [few_least, few_greatest] =
            [at_least, at_greatest].map(|ties| Expr::from(ties.row(channel)).less(ZEROS));
        ((&down * LOPSIDED).less(&up) * few_least).max((up * LOPSIDED).less(down) * few_greatest)
    };
    let mut lively =
        (0..channels).fold(flat.less(FLAT_LINES), |all, channel| all * not(has_spike(channel)));
    if let Some(validity) = validity {
        // Scattered holes leave too few whole blocks.
        let [whole, half] = [0.99, 0.5].map(|share| {
            Expr::from(tables.sum((1, 1), Count::BLOCKS, Expr::from(share).less(validity.inner())))
        });
        lively = lively * (whole * 8.0).less(half).choose(0.5, 0.99).less(validity);
    }
    let lively = tables.map(each, lively);
    let all = |table: Table| flattened(table).inner();
    let black = Expr::from(tables.least((1, 1), Count::BLOCKS * channels, all(least)));
    let white = tables.greatest(1, Count::BLOCKS * channels, all(greatest));
    let [least, greatest, at_least, at_greatest] =
        [least, greatest, at_least, at_greatest].map(|table| table.along(Inner, Columns));
    let at_ends = not(black.less(least)) * at_least + not(greatest.less(white)) * at_greatest;
    let at_ends = tables.sum(each, channels, at_ends);
    let cut_off =
        tables.sum((1, 1), Count::BLOCKS, lively.inner() * not(at_ends.inner().less(2.0)));
    let (cut_off, total) = (Expr::from(cut_off), tables.total(lively));
    // Where most blocks reach an end, as few photons do, that is the noise's own shape.
    let usual = total.less(&cut_off * 2.0);
    let good = tables.map(each, Expr::from(at_ends).less(2.0).max(&usual) * lively);
    let count = tables.number(&total - not(&usual) * &cut_off);
    let density = match validity {
        Some(validity) => {
            let present = tables.sum((1, 1), Count::BLOCKS, good.inner() * validity.inner());
            (Expr::from(present) / count.max(1.0)).max(0.5)
        }
        None => 1.0.into(),
    };
    let clipped = not(&usual) * total.less(cut_off * 100.0);
    Usable { good, count, clipped, at_black: usual, density }
}

/// The `good` blocks without those of an inset or a border that has less noise, if most agree on the noise of the rest.
pub(super) fn without_quiet(tables: &mut Tables, good: Table) -> Table {
    let (each, fine) = ((1, Count::BLOCKS), within(tables, 6.0..).0.columns(1, 63));
    let energies = tables.sum(each, 63, tables.energies(1).along(Inner, Columns) * fine.inner());
    let places = tables.probes(PROBES, 1);
    let logs = tables.map((1, PROBES), energies.lookup(places).max(LEAST_ENERGY).ln());
    let members = tables.map((1, PROBES), good.lookup(places));
    let near = tables.sum(
        (1, PROBES),
        PROBES,
        (logs.inner() - logs).abs().less(SCATTER) * members.inner(),
    );
    let majority = (tables.total(members) * 0.5).less(near.inner());
    let usual = Expr::from(tables.least((1, 1), PROBES, majority.choose(logs.inner(), 50.0)));
    let least = usual.less(50.0).choose(usual.exp() * QUIET, 0.0);
    tables.map(each, not(Expr::from(energies).less(least)) * good)
}
