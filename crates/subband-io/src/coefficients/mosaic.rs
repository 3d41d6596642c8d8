//! All bands in one image.

use ndarray::{ArrayD, Axis, Slice};
use subband_backend::{Band, Error, Layout, Result, Rows, Source, mapped, zeros};
use subband_signal::robust;

use crate::Origin;

/// `[planes, rows, cols]`, from 0 to 255.
type Tile = ArrayD<f32>;

const GAP: usize = 2;
const FRAME: f32 = 128.0;
/// White is this many times a scale's mean magnitude, so that a few peaks do not darken the rest.
const WHITE: f32 = 8.0;
const DOWN: Axis = Axis(1);
const ACROSS: Axis = Axis(2);

/// What [`write_mosaic`](crate::write_mosaic) draws, from 0 to 255: `[rows, cols]` or `[3, rows, cols]`.
pub fn mosaic(coefficients: &dyn Source, origin: &Origin) -> Result<ArrayD<f32>> {
    let layout = &coefficients
        .description()?
        .layout
        .ok_or_else(|| Error::Invalid("an image has no bands to draw".into()))?;
    let colour =
        origin.channels().colours(layout.shape().batch()) && layout.batch().is_multiple_of(3);
    let fetch = |band: Band| tile(coefficients, layout, band, if colour { 3 } else { 1 });
    let undecimated = layout.sizes().scales.len() > 1
        && layout.sizes().iter().all(|(_, &size)| Some(size) == layout.sizes().lowpass);
    let lowpass = layout.sizes().lowpass.map(|_| fetch(Band::Lowpass)).transpose()?;
    let [black, white] = lowpass.as_ref().map_or([0.0; 2], shown_range);
    let mut mosaic =
        lowpass.map(|tile| tile.mapv_into(|sample| level((sample - black) / (white - black))));
    for (scale, sizes) in layout.sizes().scales.iter().enumerate().rev() {
        let bands = magnitudes(
            (0..sizes.len()).map(|k| fetch(Band::Detail(scale, k))).collect::<Result<_>>()?,
            white - black,
        );
        mosaic = Some(match (mosaic, &bands[..]) {
            (None, _) => directions(&bands)?,
            (Some(coarser), _) if undecimated => join(ACROSS, [&coarser, &join(DOWN, &bands)?])?,
            (Some(coarser), [below, beside, diagonal]) => {
                join(ACROSS, &[join(DOWN, [&coarser, below])?, join(DOWN, [beside, diagonal])?])?
            }
            (Some(coarser), _) => {
                join(if scale == 0 { ACROSS } else { DOWN }, &[coarser, directions(&bands)?])?
            }
        });
    }
    let mosaic = mosaic.map_or_else(|| zeros((1, 0, 0).into()), Ok)?;
    Ok(if colour { mosaic } else { mosaic.index_axis_move(Axis(0), 0) })
}

/// The first planes of a band, or the middle slices of its first volumes, without the transform's margin.
fn tile(coefficients: &dyn Source, layout: &Layout, band: Band, planes: usize) -> Result<Tile> {
    let shape = layout.band_shape(band)?;
    let [top, left] =
        [shape.rows(), shape.cols()].map(|side| layout.transform().margin().min(side / 2));
    let top = if layout.transform().dims() == 1 { 0 } else { top };
    let depth = if layout.transform().dims() == 3 { shape.depth() } else { 1 };
    let mut tile = zeros::<f32>((planes, shape.rows() - 2 * top, shape.cols()).into())?;
    for (plane, mut samples) in tile.outer_iter_mut().enumerate() {
        let samples = samples.as_slice_mut().expect("a tile is made in row-major order");
        coefficients.read(
            &Rows::new(Some(band), plane * depth + depth / 2, top..shape.rows() - top),
            samples.into(),
        )?;
    }
    if left == 0 {
        return Ok(tile);
    }
    mapped(&tile.slice_axis(ACROSS, Slice::from(left..shape.cols() - left)), |sample| sample)
}

/// The lowpass's minimum and maximum. Filters spread an outlier over many samples, so each end goes out from the
/// 5th percentile to the 1st, and on to the extreme, only while the next is near.
fn shown_range(lowpass: &Tile) -> [f32; 2] {
    let (least, greatest) =
        lowpass.fold((f32::MAX, f32::MIN), |(least, greatest), &x| (least.min(x), greatest.max(x)));
    let [lower, low, high, higher] =
        robust::quantiles(samples(lowpass), [0.01, 0.05, 0.95, 0.99]).map(|end| end as f32);
    let step = |from: [f32; 2], to: [f32; 2], widths: f32| {
        let width = from[1] - from[0];
        [0, 1].map(|side| {
            if width > 0.0 && (to[side] - from[side]).abs() > widths * width {
                from[side]
            } else {
                to[side]
            }
        })
    };
    step(step([low, high], [lower, higher], 3.0), [least, greatest], 0.5)
}

/// `contrast` is the width of the lowpass's range. What is far above both that and most details is left out of the mean.
fn magnitudes(bands: Vec<Tile>, contrast: f32) -> Vec<Tile> {
    let usual = bands.iter().flat_map(|band| robust::quantiles(samples(band), [0.05, 0.95]));
    let limit = usual.fold(contrast, |limit, end| limit.max(16.0 * end.abs() as f32));
    let counted = bands
        .iter()
        .flatten()
        .map(|sample| sample.abs())
        .filter(|&size| size <= limit || limit == 0.0);
    let sum: f64 = counted.map(f64::from).sum();
    let white = WHITE * (sum / bands.iter().map(Tile::len).sum::<usize>() as f64) as f32;
    bands.into_iter().map(|band| band.mapv_into(|sample| level(sample.abs() / white))).collect()
}

fn samples(tile: &Tile) -> &[f32] {
    tile.as_slice().expect("a tile is made in row-major order")
}

/// A flat band divides 0 by 0, and is drawn black.
fn level(share: f32) -> f32 {
    if share.is_nan() { 0.0 } else { 255.0 * share.clamp(0.0, 1.0) }
}

/// A directional bank's bands fill a rectangle of their image's size: the wide ones stacked at
/// left, and the tall ones in two rows at right.
fn directions(bands: &[Tile]) -> Result<Tile> {
    if bands.len() < 4 {
        return join(DOWN, bands);
    }
    let (wide, tall) = bands.split_at(bands.len() / 2);
    let rows: Vec<Tile> =
        tall.chunks(tall.len() / 2).map(|row| join(ACROSS, row)).collect::<Result<_>>()?;
    join(ACROSS, &[join(DOWN, wide)?, join(DOWN, &rows)?])
}

fn join<'a>(axis: Axis, tiles: impl IntoIterator<Item = &'a Tile>) -> Result<Tile> {
    let tiles = Vec::from_iter(tiles);
    let mut size =
        [0, 1, 2].map(|index| tiles.iter().map(|tile| tile.shape()[index]).max().unwrap_or(0));
    size[axis.index()] =
        tiles.iter().map(|tile| tile.len_of(axis) + GAP).sum::<usize>().saturating_sub(GAP);
    let mut joined = zeros((size[0], size[1], size[2]).into())?;
    joined.fill(FRAME);
    let mut at = 0;
    for tile in tiles {
        let mut place = joined.slice_each_axis_mut(|each| {
            let start = if each.axis == axis { at } else { 0 };
            Slice::from(start..start + tile.len_of(each.axis))
        });
        place.assign(tile);
        at += tile.len_of(axis) + GAP;
    }
    Ok(joined)
}
