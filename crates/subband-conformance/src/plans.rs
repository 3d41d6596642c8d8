//! What a plan promises on any device.

use ndarray::{Array3, Axis, s};
use subband_backend::op::Resize;
use subband_backend::{Band, Coefficients, DType, Device, Error, Layout, Plan, Program, Span};
use subband_signal::{DirectionalFilter, PyramidFilter};
use subband_transforms::{Atrous, Contourlet, Dwt, Swt};

use crate::{Outcome, compare};

/// A check with its name.
pub type Check = (&'static str, fn(&Device) -> Outcome);

/// Every check.
pub const CHECKS: [Check; 15] = [
    ("pinned memory gives the same", crate::strips::pinned_memory_gives_the_same),
    ("strips equal one piece", crate::strips::strips_equal_one_piece),
    ("applications in strips equal one piece", crate::strips::applications_equal_one_piece),
    ("holes enter no statistic", crate::strips::holes_enter_no_statistic),
    ("streams equal plans", crate::apps::streams_equal_plans),
    ("too much memory is an error", too_much_memory_is_an_error),
    ("long batches are split", long_batches_are_split),
    ("buffers copy", buffers_copy),
    ("nan is found anywhere in a large image", nan_is_found_anywhere),
    ("large copies keep every byte", large_copies_keep_every_byte),
    ("large arrays and bands come back whole", large_arrays_come_back_whole),
    ("batches equal single images", batches_equal_single_pictures),
    ("buffers may change between calls", buffers_may_change_between_calls),
    ("scratch is within twice the image", scratch_is_within_twice_the_picture),
    ("large images equal the cpu", large_pictures_equal_the_cpu),
];

fn noise(shape: (usize, usize, usize)) -> Array3<f32> {
    let mut random = fastrand::Rng::with_seed(shape.1 as u64);
    Array3::from_shape_simple_fn(shape, || 2.0 * random.f32() - 1.0)
}

fn widen<'a>(samples: impl IntoIterator<Item = &'a f32>) -> Vec<f64> {
    samples.into_iter().map(|&sample| sample.into()).collect()
}

fn too_much_memory_is_an_error(device: &Device) -> Outcome {
    // More than any address space has, whatever the system promises.
    match device.backend().allocate(1 << 60) {
        Err(Error::OutOfMemory(_) | Error::Unsupported(_)) => buffers_copy(device),
        other => Err(format!("an exbibyte gave {:?}", other.map(|buffer| buffer.bytes())).into()),
    }
}

/// More images than an axis of a GPU's grid holds.
fn long_batches_are_split(device: &Device) -> Outcome {
    let mut program = Program::new(DType::F32, 66_000);
    let op = Resize::new(program.input(2).plane(0, 1, 2), program.output(3).plane(0, 1, 3));
    program.push(op)?;
    crate::programs::check(device, &program)
}

fn buffers_copy(device: &Device) -> Outcome {
    let (mut short, mut long) = (device.backend().allocate(8)?, device.backend().allocate(12)?);
    short.write(Span::whole(8), &[1, 2, 3, 4, 5, 6, 7, 8])?;
    long.copy_from(&*short)?;
    let mut found = [9; 12];
    long.read(Span::whole(12), &mut found)?;
    if found != [1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0] || short.copy_from(&*long).is_ok() {
        return Err(format!("the copy is {found:?}, or one that does not fit was allowed").into());
    }
    Ok(())
}

/// Threads share the search.
fn nan_is_found_anywhere(device: &Device) -> Outcome {
    for (row, col) in [(0, 0), (1500, 7), (2200, 1000)] {
        let mut picture = Array3::<f32>::zeros((1, 2201, 1001));
        picture[[0, row, col]] = f32::NAN;
        match device.upload(&picture) {
            Err(Error::NotFinite(why)) if why.contains(&format!("row {row}, column {col} ")) => {}
            other => return Err(format!("NaN in row {row} gave {other:?}").into()),
        }
    }
    Ok(())
}

/// Large copies go in chunks. Each is read back in pieces too small for that, and the other way round.
fn large_copies_keep_every_byte(device: &Device) -> Outcome {
    const PIECE: usize = 1_000_000;
    let (mut random, offset) = (fastrand::Rng::with_seed(1), 12);
    for bytes in [4 << 20, (6 << 20) + 4, 35_000_004] {
        let mut buffer = device.backend().allocate(bytes + 2 * offset)?;
        let (mut sent, mut found) = (vec![0; bytes], vec![1; buffer.bytes()]);
        random.fill(&mut sent);
        buffer.write(Span::at(offset, bytes), &sent)?;
        for (index, piece) in found.chunks_mut(PIECE).enumerate() {
            buffer.read(Span::at(index * PIECE, piece.len()), piece)?;
        }
        if found != [&vec![0; offset][..], &sent, &vec![0; offset]].concat() {
            return Err(format!("{bytes} bytes changed on their way up").into());
        }
        random.fill(&mut sent);
        for (index, piece) in sent.chunks(PIECE).enumerate() {
            buffer.write(Span::at(offset + index * PIECE, piece.len()), piece)?;
        }
        buffer.read(Span::at(offset, bytes), &mut found[..bytes])?;
        if found[..bytes] != sent {
            return Err(format!("{bytes} bytes changed on their way down").into());
        }
    }
    Ok(())
}

/// Threads share such copies. A band of a batch is several runs of its buffer.
fn large_arrays_come_back_whole(device: &Device) -> Outcome {
    let picture = noise((2, 1031, 1049));
    let layout = Layout::new(Dwt::new("haar".parse()?, 1), (2, 2062, 2098))?;
    let mut coefficients = Coefficients::<f32>::zeros(device, &layout)?;
    let chosen = layout.bands().nth(2).ok_or("there are four bands")?;
    coefficients.set_band(chosen, &picture)?;
    for band in layout.bands() {
        if coefficients.band(band)? != (&picture * f32::from(band == chosen)).into_dyn() {
            return Err(format!("band {band} is not what was set").into());
        }
    }
    if device.upload(&picture)?.to_ndarray()? != picture.into_dyn() {
        return Err("the image changed on its way".into());
    }
    Ok(())
}

fn batches_equal_single_pictures(device: &Device) -> Outcome {
    // Colour as it is stored, interleaved, and upside down for a negative stride.
    let stored = noise((21, 34, 3));
    let planes = stored.slice(s![..;-1, .., ..]).permuted_axes([2, 0, 1]);
    let mut together = device.plan(Contourlet::default(), planes.dim())?.forward(&planes)?;
    let mut plan = device.plan(Contourlet::default(), (21, 34))?;
    for (item, plane) in planes.outer_iter().enumerate() {
        let alone = plan.forward(&plane.as_standard_layout())?;
        for band in alone.layout().bands() {
            compare(
                band,
                &widen(together.band(band)?.index_axis(Axis(0), item)),
                &widen(&alone.band(band)?),
                1e-5,
            )?;
        }
    }
    let edited = noise((3, 3, 20));
    together.set_band(Band::Detail(0, 5), &edited)?;
    compare("an edited band", &widen(&together.band(Band::Detail(0, 5))?), &widen(&edited), 0.0)
}

/// More sets of buffers than a backend keeps graphs or bind groups for, all queued before any is read.
fn buffers_may_change_between_calls(device: &Device) -> Outcome {
    let pictures = noise((40, 16, 16));
    let mut plan = device.plan(Contourlet::new([2, 1]), (16, 16))?;
    let uploaded = pictures
        .outer_iter()
        .map(|picture| device.upload(&picture))
        .collect::<Result<Vec<_>, _>>()?;
    let transformed =
        uploaded.iter().map(|picture| plan.forward(picture)).collect::<Result<Vec<_>, _>>()?;
    let restored =
        transformed.iter().map(|bands| plan.inverse(bands)).collect::<Result<Vec<_>, _>>()?;
    for (restored, picture) in restored.iter().zip(pictures.outer_iter()) {
        compare("the round trip", &widen(&restored.to_ndarray()?), &widen(picture), 1e-5)?;
    }
    Ok(())
}

fn scratch_is_within_twice_the_picture(device: &Device) -> Outcome {
    for depths in [&[4, 3, 2][..], &[2], &[3, 3, 3, 3], &[0, 0, 2], &[1, 2, 3], &[5, 4, 0, 0]] {
        for side in [64, 61] {
            let mut plan = device.plan(Contourlet::new(depths), (side, side))?;
            let coefficients = plan.forward(&noise((1, side, side)))?;
            plan.inverse(&coefficients)?;
            let padded = coefficients.layout().band_shape(Band::Lowpass)?.rows() << depths.len();
            let times = plan.scratch_bytes() as f64 / (4 * padded * padded) as f64;
            // A padded inverse also holds a lowpass beside its two images: a coarse one, if it is fused.
            let lowpass = if device.info().backend == "wgpu" { 0.4 } else { 0.1 };
            if times > if padded == side { 2.0 } else { 2.0 + lowpass } {
                return Err(format!(
                    "{depths:?} on {side}x{side} takes {times} times the padded image"
                )
                .into());
            }
        }
    }
    Ok(())
}

/// Too large for the interpreter, but a GPU only takes its largest tiles at such sizes.
fn large_pictures_equal_the_cpu(device: &Device) -> Outcome {
    let cpu = subband_cpu::Cpu::new().with_threads(1).open()?;
    let short = Contourlet::new([2])
        .with_pyramid(PyramidFilter::Cdf53)
        .with_directional(DirectionalFilter::Cdf97)
        .with_boundary(subband_signal::Boundary::Toolbox);
    for layout in [
        Layout::new(Contourlet::default(), (1000, 1400))?,
        Layout::new(
            Contourlet::default().with_boundary(subband_signal::Boundary::Toolbox),
            (1000, 1400),
        )?,
        Layout::new(short, (1400, 1000))?,
        Layout::new(Dwt::new("coif17".parse()?, 1), (300, 700))?,
        Layout::new(Swt::new("bior4.4".parse()?, 3), (1100, 901))?,
        Layout::new(Atrous::new(3), (901, 1100))?,
    ] {
        let picture = noise((1, layout.shape().rows(), layout.shape().cols()));
        let expected = Plan::new(&cpu, layout.clone()).forward(&picture)?;
        let found = Plan::new(device, layout).forward(&picture)?;
        for band in found.layout().bands() {
            compare(band, &widen(&found.band(band)?), &widen(&expected.band(band)?), 2e-5)?;
        }
        compare(
            "the round trip",
            &widen(&found.reconstruct()?.to_ndarray()?),
            &widen(&picture),
            2e-5,
        )?;
    }
    Ok(())
}
