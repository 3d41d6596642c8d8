//! All bands in one picture.

use std::path::Path;

use ndarray::{Array3, ArrayD, Axis, Slice};
use subband_backend::{Band, Coefficients, Element, Result};

use crate::{Channels, Origin, SampleType};

/// `[planes, rows, cols]`, from 0 to 255.
type Tile = Array3<f32>;

const GAP: usize = 2;
const FRAME: f32 = 128.0;
/// White is this many times a scale's mean magnitude, so that a few peaks do not darken the rest.
const WHITE: f32 = 8.0;
const DOWN: Axis = Axis(1);
const ACROSS: Axis = Axis(2);

/// Draws the bands side by side as an 8-bit picture: the lowpass at top left, the finest scale at
/// right. Details show their magnitude, scaled for each scale. Of a stack, the first page is drawn.
pub fn write_mosaic<T: Element>(
    path: impl AsRef<Path>,
    coefficients: &Coefficients<T>,
    origin: &Origin,
) -> Result<()> {
    let mosaic = mosaic(coefficients, origin)?;
    let channels = if mosaic.ndim() == 3 { Channels::Rgb } else { Channels::Gray };
    crate::write(path, &mosaic, &Origin::new(SampleType::Uint8, channels)).map(drop)
}

/// What [`write_mosaic`] draws, from 0 to 255: `[rows, cols]` or `[3, rows, cols]`.
pub fn mosaic<T: Element>(coefficients: &Coefficients<T>, origin: &Origin) -> Result<ArrayD<f32>> {
    let layout = coefficients.layout();
    let colour = origin.channels().colours(layout.shape().batch());
    let fetch = |band: Band| {
        coefficients.cropped_band(band).map(|array| tile(&array, if colour { 3 } else { 1 }))
    };
    let undecimated = layout.sizes().scales.len() > 1
        && layout.sizes().iter().all(|(_, &size)| Some(size) == layout.sizes().lowpass);
    let mut mosaic =
        layout.sizes().lowpass.map(|_| fetch(Band::Lowpass)).transpose()?.map(stretched);
    for (scale, sizes) in layout.sizes().scales.iter().enumerate().rev() {
        let bands = magnitudes(
            (0..sizes.len()).map(|k| fetch(Band::Detail(scale, k))).collect::<Result<_>>()?,
        );
        mosaic = Some(match (mosaic, &bands[..]) {
            (None, _) => directions(&bands),
            (Some(coarser), _) if undecimated => join(ACROSS, &[coarser, join(DOWN, &bands)]),
            (Some(coarser), [below, beside, diagonal]) => {
                let columns = [
                    join(DOWN, &[coarser, below.clone()]),
                    join(DOWN, &[beside.clone(), diagonal.clone()]),
                ];
                join(ACROSS, &columns)
            }
            (Some(coarser), _) => {
                join(if scale == 0 { ACROSS } else { DOWN }, &[coarser, directions(&bands)])
            }
        });
    }
    let mosaic = mosaic.unwrap_or_default().into_dyn();
    Ok(if colour { mosaic } else { mosaic.index_axis_move(Axis(0), 0) })
}

fn tile<T: Element>(band: &ArrayD<T>, planes: usize) -> Tile {
    let (rows, cols) = (band.shape()[band.ndim() - 2], band.shape()[band.ndim() - 1]);
    let mut samples = band.iter().map(|&sample| sample.into() as f32);
    Tile::from_shape_simple_fn((planes, rows, cols), || samples.next().unwrap_or_default())
}

fn stretched(lowpass: Tile) -> Tile {
    let (least, greatest) =
        lowpass.fold((f32::MAX, f32::MIN), |(least, greatest), &x| (least.min(x), greatest.max(x)));
    lowpass.mapv_into(|sample| level((sample - least) / (greatest - least)))
}

fn magnitudes(bands: Vec<Tile>) -> Vec<Tile> {
    let sum: f64 = bands.iter().flatten().map(|sample| f64::from(sample.abs())).sum();
    let white = WHITE * (sum / bands.iter().map(Tile::len).sum::<usize>() as f64) as f32;
    bands.into_iter().map(|band| band.mapv_into(|sample| level(sample.abs() / white))).collect()
}

/// A flat band divides 0 by 0, and is drawn black.
fn level(share: f32) -> f32 {
    if share.is_nan() { 0.0 } else { 255.0 * share.clamp(0.0, 1.0) }
}

/// A directional bank's bands fill a rectangle of their picture's size: the wide ones stacked at
/// left, and the tall ones in two rows at right.
fn directions(bands: &[Tile]) -> Tile {
    if bands.len() < 4 {
        return join(DOWN, bands);
    }
    let (wide, tall) = bands.split_at(bands.len() / 2);
    let rows: Vec<Tile> = tall.chunks(tall.len() / 2).map(|row| join(ACROSS, row)).collect();
    join(ACROSS, &[join(DOWN, wide), join(DOWN, &rows)])
}

fn join(axis: Axis, tiles: &[Tile]) -> Tile {
    let mut size =
        [0, 1, 2].map(|index| tiles.iter().map(|tile| tile.shape()[index]).max().unwrap_or(0));
    size[axis.index()] =
        tiles.iter().map(|tile| tile.len_of(axis) + GAP).sum::<usize>().saturating_sub(GAP);
    let mut joined = Tile::from_elem(size, FRAME);
    let mut at = 0;
    for tile in tiles {
        let mut place = joined.slice_each_axis_mut(|each| {
            let start = if each.axis == axis { at } else { 0 };
            Slice::from(start..start + tile.len_of(each.axis))
        });
        place.assign(tile);
        at += tile.len_of(axis) + GAP;
    }
    joined
}
