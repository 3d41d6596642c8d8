//! Which blocks may speak for the noise.

use subband_backend::op::Along::{Columns, Inner};
use subband_backend::op::{Count, Expr, Table, Tabulate};

use crate::statistics::tables::{Tables, flattened, not};

/// A block with so many constant rows or columns is of a bar, a letter or a blown highlight.
const FLAT_LINES: f64 = 2.0;

pub(super) struct Usable {
    /// A row with 1 for each such block.
    pub good: Table,
    pub count: Expr,
    /// Whether the noise is cut off at black or white.
    pub clipped: Expr,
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
    let mut lively = flat.less(FLAT_LINES);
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
    Usable { good, count, clipped: not(usual) * total.less(cut_off * 100.0), density }
}
