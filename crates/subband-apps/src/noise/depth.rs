//! The noise of a volume, whose correlation is taken for that in its slices times that along its depth.

use subband_backend::op::{BlockGrid, Expr, Map, PatchNoise, Search, Sections, Table};
use subband_backend::{Plane, Program, Result};
use subband_signal::Axis::{Column, Row};

use super::estimate::{LEAST_BLOCKS, LEAST_USABLE, white_patches};
use super::{bands, correlation, usable};
use crate::statistics::tables::{Tables, equal, plane_of};
use crate::steps::map_each;

/// The tables of noise that is correlated only down the columns, as that of `channels` is along their depth.
///
/// Their slices are `cols` wide. `mixed` is the entry of the `given` tables that says whether they are colour differences.
pub(super) fn estimate(
    program: &mut Program,
    channels: &[Plane],
    cols: usize,
    (given, mixed): (Plane, Table),
    search: Search,
) -> Result<PatchNoise> {
    let (count, size, sections) = (channels.len(), channels[0].size(), Sections::Upright(cols));
    if BlockGrid::of(size, sections).count() < LEAST_BLOCKS {
        return white_patches(program, search, 2, count);
    }
    let planes = match program.validity() {
        Some(validity) => {
            map_each(program, size, channels.iter().copied().chain([validity]).map(Expr::from))?
        }
        None => channels.to_vec(),
    };
    let mut tables = Tables::new(planes, sections, Some(given));
    let good = usable::find(&mut tables, count, program.validity().is_some()).good;
    let good = usable::without_quiet(&mut tables, good);
    let blocks = tables.total(good);
    let bands = bands::estimate(&mut tables, count, [&good.into(), &blocks, &mixed.into()], false);
    let (_, both_ways) = correlation::fit(&mut tables, &bands);
    let (offsets, downwards) =
        (tables.numbers(64), tables.list(64, |offset| f64::from(offset % 8 == 0)));
    let along =
        blocks.less(LEAST_USABLE).choose(equal(offsets, 0.0), Expr::from(both_ways) * downwards);
    let along = tables.map((count, 64), along);
    let shares = correlation::shares(&mut tables, along);
    let [shares, published] = [shares.reshaped(1, count), along].map(|table| tables.publish(table));
    let covariance = correlation::publish_covariance(&mut tables, along, search);
    let output = tables.finish(program)?;
    let [correlation, shares, covariance] =
        [published.reshaped(8, 8), shares, covariance].map(|table| plane_of(output, table));
    Ok(PatchNoise { correlation, shares, covariance })
}

/// The quotient and the remainder of a whole number.
fn divided(number: &Expr, by: usize) -> [Expr; 2] {
    let quotient = ((number + 0.5) / by as f64).floor();
    [quotient.clone(), number - quotient * by as f64]
}

/// The tables for cubes, from those that [`estimate`] made and those for squares in the slices.
pub(super) fn joined(
    program: &mut Program,
    search: Search,
    [deep, flat]: [PatchNoise; 2],
) -> Result<PatchNoise> {
    let mut table = |(rows, cols), formula: Expr| {
        let table = program.temporary_table(rows, cols);
        program.push(Map::new([(table, formula)])).map(|()| table)
    };
    let (row, col, offsets, channels) =
        (Expr::index(Row), Expr::index(Column), search.offsets(), flat.shares.cols);
    let [slices, rows] = divided(&row, 8);
    let correlation =
        Expr::at(deep.correlation, slices, 0.0) * Expr::at(flat.correlation, rows, &col);
    let shares = ((Expr::from(deep.shares) + 1.0) * (Expr::from(flat.shares) + 1.0) - 1.0).min(1.0);
    let ([sheet, within], [outer, inner]) =
        (divided(&row, offsets.pow(2)), divided(&col, search.patch.pow(2)));
    let [channel, _] = divided(&sheet, offsets);
    let covariance = Expr::at(deep.covariance, sheet * offsets as f64, outer * search.patch as f64)
        * Expr::at(flat.covariance, channel * offsets.pow(2) as f64 + within, inner);
    Ok(PatchNoise {
        correlation: table((64, 8), correlation)?,
        shares: table((1, channels), shares)?,
        covariance: table((channels * offsets.pow(3), search.samples()), covariance)?,
    })
}
