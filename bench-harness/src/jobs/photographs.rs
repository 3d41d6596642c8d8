//! Superpixels and denoisers, on photographs that are already on the device.

use subband::ndarray::{Array, Array2, Array3, Axis, Dimension};
use subband::{
    Collaborative, CollaborativePreset, Contourlet, Cpu, Denoise, Device, Lfad, LfadOracle, Nsct,
    Operator, Slic,
};

use super::Figures;
use crate::Result;
use crate::cases::Size;
use crate::workload::{check, gray_photograph, photograph, time};

/// The side of a superpixel.
pub const STEP: usize = 32;
/// The noise, in gray levels.
pub const SIGMA: f32 = 20.0;

pub fn with_noise<D: Dimension>(picture: &Array<f32, D>, sigma: f32) -> Array<f32, D> {
    let mut random = fastrand::Rng::with_seed(1);
    picture.mapv(|level| level + sigma * (0..12).map(|_| random.f32() - 0.5).sum::<f32>())
}

/// A little noise gives an enlarged image the ragged clusters of a real one.
pub fn colour_picture(size: Size) -> Result<Array3<f32>> {
    let small = photograph("astronaut", (513, 513))?;
    let enlarged = Array3::from_shape_fn((3, size.0, size.1), |(n, r, c)| {
        let [down, across] = [(r, size.0), (c, size.1)].map(|(at, len)| {
            let place = (512 * at) as f32 / len as f32;
            [(place as usize, 1.0 - place.fract()), (place as usize + 1, place.fract())]
        });
        down.iter().flat_map(|(r, a)| across.map(|(c, b)| a * b * small[[n, *r, c]])).sum()
    });
    Ok(with_noise(&enlarged, 3.0).mapv(|level| level.round().clamp(0.0, 255.0)))
}

/// The noisy image, and the clean one.
pub fn gray_pictures(size: Size) -> Result<[Array2<f32>; 2]> {
    let clean = gray_photograph("camera", size)?;
    Ok([with_noise(&clean, SIGMA).mapv(f32::round), clean])
}

pub fn slic(device: &Device, size: Size) -> Result<Figures> {
    let (picture, slic) =
        (colour_picture(size)?, Slic::step(STEP).with_colour(true).with_range(0.0, 255.0));
    let exact = slic.plan(&Cpu::new().open()?, picture.dim())?.run(&picture.mapv(f64::from))?;
    let (mut plan, there) = (slic.plan(device, picture.dim())?, device.upload(&picture)?);
    let mut labels = plan.run(&there)?;
    if labels.to_ndarray()? != exact.to_ndarray()? {
        return Err("the labels are not the CPU's".into());
    }
    let timing = time(device, || Ok(plan.run_into(&there, &mut labels)?))?;
    Ok(Figures::resident(timing, plan.scratch_bytes()))
}

/// Each one as `subband denoise` has it, with its case and size.
pub fn denoisers() -> [(&'static str, Size, Box<dyn Operator>); 10] {
    let ([plus, blind], depths) =
        ([Lfad::plus(), Lfad::blind()].map(|lfad| lfad.with_range(0.0, 255.0)), [4, 3, 2]);
    let fast = Collaborative::new().with_preset(CollaborativePreset::Fast);
    [
        ("denoise-collaborative", (512, 512), Box::new(Collaborative::new())),
        ("denoise-collaborative", (1080, 1920), Box::new(Collaborative::new())),
        ("denoise-collaborative-fast", (512, 512), Box::new(fast.clone())),
        ("denoise-collaborative-fast", (1080, 1920), Box::new(fast)),
        ("lfad-plus", (512, 512), Box::new(plus.clone())),
        ("lfad-plus", (1080, 1920), Box::new(plus)),
        ("lfad-blind", (512, 512), Box::new(blind)),
        ("denoise-atrous", (512, 512), Box::new(Denoise::atrous())),
        ("denoise-contourlet", (512, 512), Box::new(Denoise::contourlet(Contourlet::new(depths)))),
        ("denoise-nsct", (512, 512), Box::new(Denoise::nsct(Nsct::new(depths)))),
    ]
}

pub fn blind(device: &Device, size: Size, denoiser: &dyn Operator) -> Result<Figures> {
    let [noisy, _] = gray_pictures(size)?;
    denoise(device, noisy.insert_axis(Axis(0)), denoiser)
}

/// A volume has as many slices as rows, and the image moves by a row from each to the next.
pub fn volume(device: &Device, (rows, cols): Size, denoiser: &dyn Operator) -> Result<Figures> {
    let picture = gray_photograph("camera", (2 * rows, cols))?;
    let clean = Array3::from_shape_fn((rows, rows, cols), |(slice, r, c)| picture[[slice + r, c]]);
    denoise(device, with_noise(&clean, SIGMA).mapv(f32::round), denoiser)
}

fn denoise(device: &Device, noisy: Array3<f32>, denoiser: &dyn Operator) -> Result<Figures> {
    let size = noisy.dim();
    let exact = Cpu::new().open()?.prepare(denoiser, size)?.run(&noisy.mapv(f64::from))?;
    let (mut prepared, there) = (device.prepare(denoiser, size)?, device.upload(&noisy)?);
    let mut denoised = prepared.run(&there)?;
    // A near tie can change a group of patches, which moves a few samples by a part of the noise.
    let (found, exact) = (denoised.to_ndarray()?, exact.view()?);
    check("the denoised image", &found, &exact, 0.5 * f64::from(SIGMA))?;
    let error = (found.mapv(f64::from) - exact).pow2().mean().unwrap_or_default().sqrt();
    if error > 0.002 * f64::from(SIGMA) {
        return Err(format!("the denoised image is off by {error}, as a root mean square").into());
    }
    let timing = time(device, || Ok(prepared.run_into(&there, &mut denoised)?))?;
    Ok(Figures::resident(timing, prepared.scratch_bytes()))
}

pub fn oracle(device: &Device, size: Size) -> Result<Figures> {
    let ([noisy, clean], oracle) = (gray_pictures(size)?, LfadOracle::new().with_range(0.0, 255.0));
    let prepare = |device: &Device| -> Result<_> {
        let (mut plan, noisy, known) =
            (oracle.plan(device, size)?, device.upload(&noisy)?, device.upload(&clean)?);
        let denoised = plan.run(&noisy, &known)?;
        let decibels =
            10.0 * (denoised.to_ndarray()? - &clean).mapv(f64::from).pow2().sum().log10();
        Ok((plan, noisy, known, denoised, decibels))
    };
    let ((mut plan, there, known, mut denoised, found), (.., expected)) =
        (prepare(device)?, prepare(&Cpu::new().open()?)?);
    if !(-0.01..=0.01).contains(&(found - expected)) {
        return Err(format!("the error is {} dB from the CPU's", found - expected).into());
    }
    let timing = time(device, || Ok(plan.run_into(&there, &known, &mut denoised)?))?;
    Ok(Figures::resident(timing, plan.scratch_bytes()))
}
