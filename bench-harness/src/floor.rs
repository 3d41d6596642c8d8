//! The least time that a case could take: that of its bytes or that of its arithmetic, whichever is greater.

use std::hint::black_box;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch};
use serde::{Deserialize, Serialize};
use subband::backend::op::{Expr, Map, Resize};
use subband::backend::{Buffer, Input, Output, Program, Span};
use subband::{DType, Device};

use crate::Result;
use crate::cases::{FAMILIES, Size};
use crate::workload::{noise, time};

/// A split of the NSCT's pyramid is three steps of 15 operations. One of a tree has 54 to a step if its stencil is
/// upright, and 49 if it is diagonal.
const NSCT_SPLITS: [f64; 3] = [3.0 * 15.0, 3.0 * 54.0, 3.0 * 49.0];
/// Depths 3, 3 and 2.
const NSCT: f64 = 3.0 * NSCT_SPLITS[0] + 7.0 * NSCT_SPLITS[1] + 10.0 * NSCT_SPLITS[2];
/// The pixels of three scales that each halve the sides.
const SCALES: f64 = 1.0 + 1.0 / 4.0 + 1.0 / 16.0;
/// The pyramid has 13 operations, and each level of `pkva` 24, at depths 4, 3 and 2.
const CONTOURLET: f64 = 13.0 * SCALES + 24.0 * (4.0 + 3.0 / 4.0 + 2.0 / 16.0);
/// A level takes 12 operations forward and 34 back.
const ATROUS_LEVEL: f64 = 46.0;
/// The filters on their coarse grids, and then the magnitudes and the windows.
const GABOR: [f64; 2] = [3400.0 + 250.0, 1300.0 + 250.0];

/// For each pixel or voxel of the cases that start so: the samples that are read once or written once, and the operations.
///
/// An operation is an addition, a product or a multiply-add. Only the filters and distances are counted, in their
/// cheapest form here and with no halo. The first match counts.
const COUNTS: &[(&str, f64, f64)] = &[
    ("contourlet-default", 1.0 + SCALES + 1.0 / 64.0, CONTOURLET),
    // The pyramid has 6, and each of the two levels 8. The dense methods do the same job.
    ("contourlet-short", 2.25, 22.0),
    ("huge-contourlet-short", 2.25, 22.0),
    ("nsct", 22.0, NSCT),
    // A wavelet has its taps for each axis and each level's samples. Those of bior4.4 average 8.
    ("dwt-bior4.4-training-32x3", 96.0 * 4.0, 96.0 * 2.0 * 16.0 * SCALES),
    ("dwt-haar", 2.0, 2.0 * 2.0 * SCALES),
    ("dwt-db4", 2.0, 2.0 * 8.0 * SCALES),
    ("dwt-bior4.4", 2.0, 2.0 * 8.0 * SCALES),
    ("huge-dwt-bior4.4", 2.0, 2.0 * 8.0 * SCALES),
    ("dwt1-db4", 2.0, 8.0 * 1.75),
    ("dwt3-haar", 2.0, 3.0 * 2.0 * 1.14),
    ("dwt3-bior4.4", 2.0, 3.0 * 8.0 * 1.14),
    // A level has six filters, both ways.
    ("swt-bior4.4", 2.0 * 11.0, 3.0 * 2.0 * 6.0 * 8.0),
    ("atrous", 2.0 * 8.0, 3.0 * ATROUS_LEVEL),
    ("convolve-direct-9x9", 2.0, 81.0),
    ("convolve-direct-15x15", 2.0, 225.0),
    ("convolve-direct-21x21", 2.0, 441.0),
    ("convolve-direct-33x33", 2.0, 1089.0),
    // Two real FFTs of 2^16 samples, with 1.5 operations for each halving, and the product.
    ("convolve", 2.0, 2.0 * 1.5 * 16.0 + 2.0),
    ("gabor-fast", 49.0, GABOR[1]),
    ("gabor", 49.0, GABOR[0]),
    ("segment", 2.0, GABOR[0]),
    // Ten times, nine distances in five dimensions.
    ("slic", 4.0, 10.0 * 9.0 * 10.0),
    // Matching, and then the groups' transforms and matrices.
    ("denoise-collaborative-fast", 2.0, 3100.0 + 5300.0),
    ("denoise-collaborative", 2.0, 12_400.0 + 29_000.0),
    ("denoise3-collaborative", 2.0, 3100.0 + 10_900.0),
    ("denoise-atrous", 2.0, 4.0 * ATROUS_LEVEL),
    // A level has seven splits and seven merges, with two filters of two taps.
    ("denoise3-atrous", 2.0, 4.0 * 14.0 * 4.0),
    ("denoise-contourlet", 2.0, 2.0 * CONTOURLET),
    // The finest scale has a fourth level.
    ("denoise-nsct", 2.0, 2.0 * (NSCT + 4.0 * (NSCT_SPLITS[1] + NSCT_SPLITS[2]))),
    // The steps, each on the image and on Stein's probe, except where the clean image is known.
    ("lfad-plus", 2.0, 24.0 * 2.0 * 86.0),
    ("lfad-blind", 2.0, 64.0 * 2.0 * 20.0),
    ("lfad-oracle", 3.0, 64.0 * 20.0),
    // Whole calls from Python are held to one copy of their array, which for `compat` is `f64`.
    ("python-", 2.0, 0.0),
    ("compat-", 4.0, 0.0),
];

/// The operations for each coefficient of a case on feature maps. Their borders add so many coefficients
/// that the samples are those of the layout.
const MAP_OPERATIONS: &[(&str, f64)] = &[
    ("maps-haar", 1.5 * 2.0),
    // The first pass has only the rows of the map, which may be half as many as those of the bands.
    ("maps-db4", 1.5 * 8.0),
    ("maps-contourlet", (13.0 + 3.0 * 24.0) / 1.25),
    ("maps-swt-db2", 6.0 * 4.0 / 4.0),
    ("maps-atrous", 12.0 / 3.0),
    // Its five bands take eight transforms, with about 5.5 operations along each axis of 14x14.
    ("maps-nsct", 8.0 * 2.0 * 5.5 / 5.0),
];

/// The most that a device does in a second.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Ceilings {
    /// Bytes that are read or written, in a large copy.
    pub bytes: f64,
    /// Operations in `f32`, in a kernel that does little else.
    pub operations: f64,
}

impl Ceilings {
    /// Times both.
    pub fn of(device: &Device) -> Result<Self> {
        let operations = match device.info().backend.as_str() {
            "cpu" => multiply_add_rate(device)?,
            _ => subtraction_rate(device)?,
        };
        Ok(Self { bytes: copy_rate(device)?, operations })
    }

    /// The floor of a case in seconds. One that goes through the host is not listed, and times its own.
    pub fn floor(self, case: &str, (rows, cols): Size) -> Option<f64> {
        // These do the work of the case that they are named after. Rows of 16 bits share the floor of `f32`.
        let case = case.strip_prefix("torch-").unwrap_or(case);
        let case =
            case.strip_prefix("python-").filter(|own| own.starts_with("maps-")).unwrap_or(case);
        if let Some(&(name, operations)) = MAP_OPERATIONS.iter().find(|one| case.starts_with(one.0))
        {
            let family = FAMILIES.iter().find(|family| family.name == name)?;
            let layout = (family.layout)((rows, cols)).ok()?;
            let [pixels, coefficients] =
                [layout.shape().samples(), layout.coefficients()].map(|count| count as f64);
            let moving = 4.0 * (pixels + coefficients) / self.bytes;
            return Some(moving.max(operations * coefficients / self.operations));
        }
        let &(_, samples, operations) = COUNTS.iter().find(|count| case.starts_with(count.0))?;
        let slices = if case.contains("dwt3-") || case.starts_with("denoise3-") { rows } else { 1 };
        let seconds = f64::max(4.0 * samples / self.bytes, operations / self.operations);
        Some(seconds * (slices * rows * cols) as f64)
    }
}

/// An image of noise on `device`, and room for another.
fn buffers(device: &Device, side: usize) -> Result<[Box<dyn Buffer>; 2]> {
    let data = Vec::from_iter(noise((side, side)).iter().flat_map(|sample| sample.to_ne_bytes()));
    let mut source = device.backend().allocate(data.len())?;
    source.write(Span::whole(data.len()), &data)?;
    Ok([source, device.backend().allocate(data.len())?])
}

/// The time of `program`, from one of `buffers` to the other.
fn seconds(
    device: &Device,
    program: &Program,
    [source, sink]: &mut [Box<dyn Buffer>; 2],
) -> Result<f64> {
    let mut kernel = device.backend().compile(program)?;
    let call = || {
        Ok(kernel.run(&[Input::Buffer(&**source)], &mut [Output::Buffer(&mut **sink)], &mut [])?)
    };
    Ok(time(device, call)?.median)
}

/// The faster of the device's own copy and a copying kernel.
fn copy_rate(device: &Device) -> Result<f64> {
    const SIDE: usize = 8192;
    let (mut program, mut both) = (Program::new(DType::F32, 1), buffers(device, SIDE)?);
    let (input, output) = (program.input(SIDE * SIDE), program.output(SIDE * SIDE));
    program.push(Resize::new(input.plane(0, SIDE, SIDE), output.plane(0, SIDE, SIDE)))?;
    let by_kernel = seconds(device, &program, &mut both)?;
    let [source, sink] = &mut both;
    let by_copy = time(device, || Ok(sink.copy_from(&**source)?))?.median;
    Ok((8 * SIDE * SIDE) as f64 / by_kernel.min(by_copy))
}

/// A GPU compiles a formula, and subtracts as fast as it multiplies and adds.
fn subtraction_rate(device: &Device) -> Result<f64> {
    const SIDE: usize = 4096;
    const STEPS: usize = 126;
    let mut program = Program::new(DType::F32, 1);
    let (input, output) = (program.input(SIDE * SIDE), program.output(SIDE * SIDE));
    let (mut before, mut last) = (Expr::from(0.3), Expr::from(input.plane(0, SIDE, SIDE)));
    for _ in 0..STEPS {
        (before, last) = (last.clone(), last - before);
    }
    program.push(Map::new([(output.plane(0, SIDE, SIDE), last)]))?;
    Ok((STEPS * SIDE * SIDE) as f64 / seconds(device, &program, &mut buffers(device, SIDE)?)?)
}

/// The CPU interprets formulas, so its threads run a loop of multiply-adds here.
fn multiply_add_rate(device: &Device) -> Result<f64> {
    const PARTS: usize = 256;
    let done = AtomicUsize::new(0);
    let work = |_| done.store(dispatch!(Level::new(), simd => multiply_adds(simd)), Relaxed);
    let timing = time(device, || {
        device.backend().share_out(PARTS, &work);
        Ok(())
    })?;
    Ok((PARTS * done.load(Relaxed)) as f64 / timing.median)
}

/// Returns how many it did. Twelve sums keep two units busy through any latency.
#[inline(always)]
fn multiply_adds<S: Simd>(simd: S) -> usize {
    const STEPS: usize = 1 << 14;
    let [half, mut sums @ ..] = black_box([S::f32s::splat(simd, 0.5); 13]);
    for _ in 0..STEPS {
        for sum in &mut sums {
            *sum = sum.mul_add(half, half);
        }
    }
    STEPS * black_box(sums).len() * S::f32s::LEN
}

#[cfg(test)]
mod tests {
    use subband::Layout;

    use super::*;
    use crate::cases::Work;

    #[test]
    fn a_floor_is_the_slower_of_the_bytes_and_the_arithmetic() {
        let floor = |bytes, operations| {
            Ceilings { bytes, operations }.floor("convolve-direct-9x9", (10, 10))
        };
        assert_eq!([floor(8.0, 810.0), floor(800.0, 81.0)], [Some(100.0); 2]);
    }

    #[test]
    fn the_samples_of_each_transform_are_those_of_its_layout() {
        let memory = Ceilings { bytes: 4.0, operations: f64::INFINITY };
        for family in FAMILIES {
            let layout: Layout = (family.layout)((512, 512)).unwrap();
            for &work in family.works {
                let ways = 1 + usize::from(work == Work::Roundtrip);
                let samples = ways * (layout.shape().samples() + layout.coefficients());
                let counted = memory.floor(&family.case(work), (512, 512)).unwrap();
                // The borders of most modes add a few coefficients.
                assert!((1.0..1.03).contains(&(samples as f64 / counted)), "{}", family.case(work));
            }
        }
    }
}
