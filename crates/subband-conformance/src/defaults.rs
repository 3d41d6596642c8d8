//! Default settings on the images that people really have.

use ndarray::{Array2, ArrayD, Axis, stack};
use subband_apps::{
    Collaborative, CollaborativePreset, Denoise, Edges, Fusion, Lfad, Noise, NoiseLevel, Threshold,
};
use subband_backend::{Band, Device, Layout, Operator, Plan, Real, Strips};
use subband_signal::Extension;
use subband_transforms::{Contourlet, Dwt, Nsct, Swt};

use crate::apps::{run, tolerance};
use crate::collaborative::compare_denoised;
use crate::outliers::{decibels, scene};
use crate::plans::Check;
use crate::strips::Distant;
use crate::{Failure, Outcome, compare};

/// Every check in `T`.
pub fn checks<T: Real>() -> [Check; 8] {
    [
        ("haar details of a flat area are zero", flat_areas_have_no_details::<T>),
        ("the universal threshold is the same in strips", strips_keep_the_threshold::<T>),
        ("gray saved as colour is denoised as gray", gray_as_colour::<T>),
        ("black bars leave the noise level", bars_leave_the_noise_level::<T>),
        ("a small object is no outlier", small_objects_set_the_edges_threshold::<T>),
        ("decibels are refused as speckle", decibels_are_refused::<T>),
        ("a focus stack keeps its values in any order", focus_stacks_keep_their_values::<T>),
        ("other modalities come to the first one's scale", modalities_are_scaled::<T>),
    ]
}

fn widened<T: Real>(array: ArrayD<T>) -> Vec<f64> {
    array.into_iter().map(Into::into).collect()
}

/// The first size takes the GPUs' kernel for three levels at once.
fn flat_areas_have_no_details<T: Real>(device: &Device) -> Outcome {
    let mut layouts = vec![Layout::new(Swt::new("haar".parse()?, 2), (9, 70))?];
    for (wavelet, size) in [("haar", (16, 64)), ("haar", (13, 301)), ("bior1.1", (8, 9))] {
        for mode in [Extension::Symmetric, Extension::Periodization] {
            layouts.push(Layout::new(Dwt::new(wavelet.parse()?, 3).with_mode(mode), size)?);
        }
    }
    for layout in layouts {
        let (mut plan, shape) = (Plan::new(device, layout.clone()), layout.shape());
        for level in [201.0, 0.1, -77.7] {
            let coefficients =
                plan.forward(&Array2::from_elem((shape.rows(), shape.cols()), T::from_f64(level)))?;
            for band in layout.bands().filter(|&band| band != Band::Lowpass) {
                let found = widened(coefficients.band(band)?);
                compare(
                    format_args!("{band} of {level} in {layout:?}"),
                    &found,
                    &vec![0.0; found.len()],
                    0.0,
                )?;
            }
        }
    }
    Ok(())
}

fn strips_keep_the_threshold<T: Real>(device: &Device) -> Outcome {
    let mut random = fastrand::Rng::with_seed(2);
    let mut tall = Array2::from_shape_simple_fn((6000, 16), || f64::from(random.u8(..))).into_dyn();
    tall[[3000, 5]] = -9999.0;
    for denoise in
        [Denoise::atrous().with_levels(2), Denoise::contourlet(Contourlet::new([1])).with_margin(0)]
    {
        let denoise = denoise.with_sigma(20.0).with_threshold(Threshold::Universal);
        let mut strips = Strips::new(&Device::new(Distant(device.clone())))
            .with_limit(2 * tall.len() * size_of::<T>());
        let found = widened(strips.apply(&denoise, &tall.mapv(T::from_f64))?);
        if strips.count() < 3 {
            return Err(format!("{denoise:?} went in {} strips", strips.count()).into());
        }
        compare(
            format_args!("{denoise:?}"),
            &found,
            &run::<T>(device, &denoise, &tall)?,
            10.0 * tolerance::<T>(),
        )?;
    }
    Ok(())
}

fn gray_as_colour<T: Real>(device: &Device) -> Outcome {
    let (gray, lfad) = (scene(20.0), Lfad::plus().with_sigma(20.0).with_steps(4));
    let colour = stack(Axis(0), &[gray.view(), gray.view(), gray.view()])?;
    let expected = run::<T>(device, &lfad, &gray)?.repeat(3);
    compare("the planes", &run::<T>(device, lfad.with_colour(true), &colour)?, &expected, 0.05)?;
    let fast = Collaborative::new().with_preset(CollaborativePreset::Fast).with_sigma(20.0);
    let expected = run::<T>(device, &fast, &gray)?.repeat(3);
    compare_denoised(
        "the planes",
        &run::<T>(device, fast.with_colour(true), &colour)?,
        &expected,
        20.0,
    )
}

fn bars_leave_the_noise_level<T: Real>(device: &Device) -> Outcome {
    let mut barred = ArrayD::zeros(vec![400, 96]);
    barred.slice_axis_mut(Axis(0), (150..238).into()).assign(&scene(20.0));
    compare("sigma", &run::<T>(device, NoiseLevel::new(), &barred)?, &[20.0], 2.0)?;
    compare(
        "sigma of a clean image",
        &run::<T>(device, NoiseLevel::new(), &scene(0.0))?,
        &[0.0],
        0.0,
    )
}

/// The sky rises in steps of one level, which are no edges beside the disc's or the wire's.
fn small_objects_set_the_edges_threshold<T: Real>(device: &Device) -> Outcome {
    let disc: fn(usize, usize) -> bool = |r, c| (r as f64 - 90.0).hypot(c as f64 - 200.0) < 6.0;
    for object in [disc, |r, c| c == 200 && (50..130).contains(&r)] {
        let sky = Array2::from_shape_fn((300, 400), |(r, c)| {
            if object(r, c) { 30.0 } else { (120 + r / 15) as f64 }
        });
        let marks: f64 = run::<T>(device, Edges::new(), &sky.into_dyn())?.iter().sum();
        compare("the marks", &[marks], &[110.0], 80.0)?;
    }
    Ok(())
}

fn decibels_are_refused<T: Real>(device: &Device) -> Outcome {
    let (mut intensity, clean) = (scene(10.0), Vec::from_iter(scene(0.0)));
    let denoisers: [&dyn Operator; 2] = [
        &Denoise::atrous().with_noise(Noise::Speckle),
        &Lfad::plus().with_steps(1).with_noise(Noise::Poisson),
    ];
    for (denoiser, reference) in denoisers.into_iter().zip([1e4, 170.0]) {
        match run::<T>(device, denoiser, &intensity.mapv(|x| 10.0 * (x / reference).log10())) {
            Err(error) if error.to_string().contains("decibels") => {}
            other => return Err(format!("{denoiser:?} gave {:?}", other.map(drop)).into()),
        }
    }
    // A border that is marked as missing is no reason to refuse.
    intensity.slice_axis_mut(Axis(0), (..10).into()).fill(-9999.0);
    let (found, inside) = (run::<T>(device, denoisers[0], &intensity)?, 20 * intensity.shape()[1]);
    let noisy = Vec::from_iter(intensity);
    if decibels(&found[inside..], &clean[inside..])
        > decibels(&noisy[inside..], &clean[inside..]) - 1.0
    {
        return Err("beside a marked border, the noise stayed".into());
    }
    Ok(())
}

/// Beads of one brightness on a camera's offset, blurred to `width`.
fn beads(width: f64) -> ArrayD<f64> {
    let mut random = fastrand::Rng::with_seed(width as u64);
    let level = |(r, c): (usize, usize)| {
        let bead = |[row, col]: [f64; 2]| {
            (-((r as f64 - row).powi(2) + (c as f64 - col).powi(2)) / (2.0 * width * width)).exp()
        };
        let sum: f64 = [[15.0, 20.0], [40.0, 44.0], [48.0, 12.0]].map(bead).iter().sum();
        (200.0 + 3300.0 * sum / (width * width) + 6.0 * (random.f64() - 0.5)).round()
    };
    Array2::from_shape_fn((64, 64), level).into_dyn()
}

fn fused<T: Real>(device: &Device, pictures: &[&ArrayD<f64>]) -> Result<Vec<f64>, Failure> {
    let pictures = Vec::from_iter(pictures.iter().map(|picture| picture.mapv(T::from_f64)));
    let views = Vec::from_iter(pictures.iter().map(|picture| picture.view()));
    Ok(widened(Fusion::new(Nsct::new([1, 0, 0, 0])).run(&mut Strips::new(device), &views)?))
}

fn focus_stacks_keep_their_values<T: Real>(device: &Device) -> Outcome {
    let [sharp, soft, softer] = [1.0, 3.0, 5.0].map(beads);
    for order in [[&sharp, &soft, &softer], [&softer, &sharp, &soft], [&soft, &softer, &sharp]] {
        let found = fused::<T>(device, &order)?;
        compare(
            "the peak and the background",
            &[found[40 * 64 + 44], found[60]],
            &[3500.0, 200.0],
            10.0,
        )?;
    }
    // With the background cut off, the blurred beads lose most of their light.
    let [cut, faint] =
        [&sharp, &softer].map(|picture| picture.mapv(|level| (level - 290.0).max(0.0)));
    compare("the peak", &[fused::<T>(device, &[&faint, &cut])?[40 * 64 + 44]], &[3210.0], 60.0)?;
    // The end of a stack holds only the camera's offset.
    compare(
        "after an empty slice",
        &[fused::<T>(device, &[&beads(1e4), &(&sharp + 20.0)])?[40 * 64 + 44]],
        &[3400.0],
        120.0,
    )
}

fn modalities_are_scaled<T: Real>(device: &Device) -> Outcome {
    let subject = scene(0.0).mapv(|level| (level - 100.0) / 200.0);
    let ct = subject.mapv(|share| 2500.0 * share - 1000.0);
    // MRI of 12 and of 16 bits, and PET in standard uptake values.
    for white in [4095.0, 60000.0, 10.0] {
        let found = fused::<T>(device, &[&ct, &(&subject * white)])?;
        compare(format_args!("beside {white}"), &found, ct.as_slice().unwrap_or_default(), 1.0)?;
    }
    Ok(())
}
