//! Gabor features of resident data, and segmentation from host memory to host memory.

use subband::ndarray::{Array2, s};
use subband::{Cpu, Device, Gabor, GaborPreset, Segmentation};

use super::Figures;
use crate::Result;
use crate::cases::Size;
use crate::workload::{TOLERANCE, check, gray_photograph, noise, time};

pub fn features(device: &Device, size: Size, preset: GaborPreset) -> Result<Figures> {
    let (picture, gabor) = (noise(size), Gabor::new().with_preset(preset));
    let exact = Cpu::new().open()?.prepare(&gabor, size)?.run(&picture.mapv(f64::from))?;
    let (mut prepared, picture_there) = (device.prepare(&gabor, size)?, device.upload(&picture)?);
    // The features are 48 times the image, and push it out of any cache that it does not share with them.
    let mut features = prepared.run(&picture_there)?;
    check("the features", &features.to_ndarray()?, &exact.view()?, TOLERANCE)?;
    let timing = time(device, || Ok(prepared.run_into(&picture_there, &mut features)?))?;
    Ok(Figures::resident(timing, prepared.scratch_bytes()))
}

/// The true regions of [`mosaic`]: four quadrants, and a disc between them.
pub fn mosaic_regions((rows, cols): Size) -> Array2<i32> {
    Array2::from_shape_fn((rows, cols), |(r, c)| {
        let distance = (r.abs_diff(rows / 2) as f64).hypot(c.abs_diff(cols / 2) as f64);
        let quadrant = 2 * (2 * r / rows) + 2 * c / cols;
        if 4.0 * distance < rows.min(cols) as f64 { 4 } else { quadrant as i32 }
    })
}

/// Brick, grass, gravel, turned brick, and brick at half the size. Turned grass would be grass again.
pub fn mosaic(size: Size) -> Result<Array2<f32>> {
    let side = 2 * size.0.max(size.1);
    let [brick, grass, gravel] =
        ["brick", "grass", "gravel"].map(|name| gray_photograph(name, (side, side)));
    let (brick, grass, gravel, regions) = (brick?, grass?, gravel?, mosaic_regions(size));
    Ok(Array2::from_shape_fn(size, |(r, c)| match regions[[r, c]] {
        0 => brick[[r, c]],
        1 => grass[[r, c]],
        2 => gravel[[r, c]],
        3 => brick[[c, r]],
        _ => brick.slice(s![2 * r..2 * r + 2, 2 * c..2 * c + 2]).sum() / 4.0,
    }))
}

pub fn segment(device: &Device, size: Size) -> Result<Figures> {
    let mosaic = mosaic(size)?;
    let segmentation = Segmentation::new(5);
    let exact = segmentation.plan(&Cpu::new().open()?, size)?.run(&mosaic.mapv(f64::from))?;
    let mut segmenter = segmentation.plan(device, size)?;
    let mut shared = [[0; 5]; 5];
    segmenter
        .run(&mosaic)?
        .iter()
        .zip(&exact)
        .for_each(|(&found, &exact)| shared[found as usize][exact as usize] += 1);
    if 1000 * shared.iter().filter_map(|row| row.iter().max()).sum::<usize>() < 999 * mosaic.len() {
        return Err(
            format!("the segments are not the CPU's: they share pixels as {shared:?}").into()
        );
    }
    let timing = time(device, || Ok(segmenter.run(&mosaic).map(drop)?))?;
    Ok(Figures::resident(timing, 0))
}
