//! The applications against SciPy and a NumPy model, and streams against plans.

use ndarray::{Array2, Array3, ArrayD};
use subband_apps::{
    Convolution, ConvolutionMethod, ConvolutionMode, Denoise, Edges, NoiseLevel, Shrink,
};
use subband_backend::{Device, Operator, PixelFormat, Real, Shape, Stream, Strips};

use crate::plans::Check;
use crate::strips::Distant;
use crate::vectors::stored;
use crate::{Failure, Outcome, compare};

/// Every check in `T`.
pub fn checks<T: Real>() -> [Check; 5] {
    [
        ("convolution equals scipy", convolution_equals_scipy::<T>),
        ("denoising equals the model", denoising_equals_the_model::<T>),
        ("edges equal the model", edges_equal_the_model::<T>),
        ("flat and tiny images stay as they are", flat_and_tiny_pictures_stay_as_they_are::<T>),
        ("noise-free images come back bit for bit", noise_free_pictures_come_back::<T>),
    ]
}

pub(crate) fn run<T: Real>(
    device: &Device,
    operator: impl Operator,
    picture: &ArrayD<f64>,
) -> Result<Vec<f64>, Failure> {
    let mut prepared = device.prepare::<T>(operator, Shape::from_dims(picture.shape())?)?;
    Ok(prepared
        .run(&picture.mapv(T::from_f64))?
        .to_ndarray()?
        .into_iter()
        .map(Into::into)
        .collect())
}

fn model(name: &str) -> Result<Vec<f64>, Failure> {
    Ok(stored("model_apps.npz", name)?.into_iter().collect())
}

/// For images of 0 to 255.
pub(crate) fn tolerance<T: Real>() -> f64 {
    if size_of::<T>() == 8 { 1e-10 } else { 1e-3 }
}

fn convolution_equals_scipy<T: Real>(device: &Device) -> Outcome {
    let picture = stored("scipy.npz", "picture")?;
    // The second is larger than the image.
    for (name, &method) in ["4x3", "9x12"]
        .iter()
        .flat_map(|name| ConvolutionMethod::ALL.iter().map(move |method| (name, method)))
    {
        let kernel = stored("scipy.npz", name)?.into_dimensionality()?;
        for (&mode, boundary) in ConvolutionMode::ALL
            .iter()
            .flat_map(|mode| ["fill", "wrap", "symm"].map(|rule| (mode, rule)))
        {
            let convolution = Convolution::new(&kernel)
                .with_mode(mode)
                .with_boundary(boundary.parse()?)
                .with_method(method);
            let name = format!("{name}_{mode}_{boundary}");
            let expected: Vec<f64> = stored("scipy.npz", &name)?.into_iter().collect();
            compare(
                format_args!("{name} by {method}"),
                &run::<T>(device, convolution, &picture)?,
                &expected,
                tolerance::<T>() / 100.0,
            )?;
        }
    }
    let (kernel, tall) = (
        stored("scipy.npz", "4x3")?.into_dimensionality()?,
        Array2::from_shape_fn((4001, 20), |(r, c)| ((r * 20 + c) as f64).powi(2).sin()),
    );
    let mut strips =
        Strips::new(&Device::new(Distant(device.clone()))).with_limit(tall.len() * size_of::<T>());
    for (&mode, &method) in ConvolutionMode::ALL.iter().zip(ConvolutionMethod::ALL) {
        let convolution = Convolution::new(&kernel)
            .with_mode(mode)
            .with_boundary("wrap".parse()?)
            .with_method(method);
        let found: Vec<f64> = strips
            .apply(&convolution, &tall.mapv(T::from_f64))?
            .into_iter()
            .map(Into::into)
            .collect();
        compare(
            format_args!("{mode} in strips"),
            &found,
            &run::<T>(device, convolution, &tall.clone().into_dyn())?,
            tolerance::<T>() / 100.0,
        )?;
    }
    Ok(())
}

fn denoising_equals_the_model<T: Real>(device: &Device) -> Outcome {
    let noisy = stored("model_apps.npz", "noisy")?;
    compare(
        "sigma",
        &run::<T>(device, NoiseLevel::new(), &noisy)?,
        &model("sigma")?,
        tolerance::<T>(),
    )?;
    for threshold in ["universal", "bayes", "local", "3"] {
        for &shrink in Shrink::ALL {
            let denoise = Denoise::atrous().with_threshold(threshold.parse()?).with_shrink(shrink);
            let name = format!("{threshold}_{shrink}");
            compare(&name, &run::<T>(device, denoise, &noisy)?, &model(&name)?, tolerance::<T>())?;
        }
    }
    let given = Denoise::atrous().with_levels(1).with_sigma(30.0);
    compare(
        "a given sigma",
        &run::<T>(device, given, &noisy)?,
        &model("one_level_30")?,
        tolerance::<T>(),
    )
}

fn edges_equal_the_model<T: Real>(device: &Device) -> Outcome {
    let noisy = stored("model_apps.npz", "noisy")?;
    for level in 1..=3 {
        let edges = Edges::new().with_level(level);
        let name = format!("default_edges_{level}");
        compare(&name, &run::<T>(device, &edges, &noisy)?, &model(&name)?, 0.0)?;
        let points =
            edges.with_low(15.0).with_high(45.0).points(device, &noisy.mapv(T::from_f64))?;
        let rows =
            points.iter().flat_map(|p| [p.plane as f64, p.position[0], p.position[1], p.strength]);
        let name = format!("points_{level}");
        compare(&name, &rows.collect::<Vec<_>>(), &model(&name)?, tolerance::<T>())?;
    }
    Ok(())
}

fn flat_and_tiny_pictures_stay_as_they_are<T: Real>(device: &Device) -> Outcome {
    for size in [[1, 1], [2, 2], [1, 9], [40, 1], [33, 1100]] {
        let flat = ArrayD::from_elem(&size[..], f64::from(77.7f32));
        let samples = flat.as_slice().unwrap_or_default();
        compare("denoised", &run::<T>(device, Denoise::atrous(), &flat)?, samples, 0.0)?;
        compare("edges", &run::<T>(device, Edges::new(), &flat)?, &vec![0.0; flat.len()], 0.0)?;
    }
    Ok(())
}

fn noise_free_pictures_come_back<T: Real>(device: &Device) -> Outcome {
    let noisy = stored("model_apps.npz", "noisy")?;
    compare(
        "the image",
        &run::<T>(device, Denoise::atrous().with_sigma(0.0), &noisy)?,
        &model("noisy")?,
        0.0,
    )
}

/// Frames that do not end on a word, and results taken both early and late.
pub(crate) fn streams_equal_plans(device: &Device) -> Outcome {
    let (size, mut random) = ((21, 35), fastrand::Rng::with_seed(4));
    for (format, channels, bytes) in
        [(PixelFormat::Gray, 1, 1), (PixelFormat::Gray16Le, 1, 2), (PixelFormat::Rgb24, 3, 1)]
    {
        let mut stream = Stream::new(device, Denoise::atrous(), format, size)?;
        let mut plan = device.prepare::<f32>(Denoise::atrous(), size)?;
        let levels = |frame: &[u8]| -> Vec<f64> {
            frame
                .chunks(bytes)
                .map(|sample| {
                    sample.iter().rev().fold(0.0, |level, &byte| 256.0 * level + f64::from(byte))
                })
                .collect()
        };
        let (mut found, mut expected) = (Vec::new(), Vec::new());
        for number in 0..8 {
            let frame: Vec<u8> = (0..stream.frame_bytes()).map(|_| random.u8(..)).collect();
            found.extend(stream.push(&frame)?.map(levels).unwrap_or_default());
            if number == 4 {
                found.extend(stream.pop()?.map(levels).unwrap_or_default());
            }
            let mut pixels = Array3::from_shape_vec((size.0, size.1, channels), levels(&frame))?;
            for mut plane in pixels.axis_iter_mut(ndarray::Axis(2)) {
                let input: Array2<f32> = plane.mapv(|level| level as f32);
                plane.assign(
                    &plan
                        .run(&input)?
                        .to_ndarray()?
                        .mapv(|level| f64::from(level).clamp(0.0, format.white())),
                );
            }
            expected.extend(pixels);
        }
        while let Some(frame) = stream.pop()? {
            found.extend(levels(frame));
        }
        compare(format, &found, &expected, 0.5)?;
    }
    Ok(())
}

/// A program of each application, for the checks that only compile.
pub fn programs(dtype: subband_backend::DType) -> Vec<subband_backend::Program> {
    let operators: [&dyn Operator; 3] =
        [&Denoise::atrous(), &Edges::new(), &Edges::new().with_level(1)];
    let build = |operator: &dyn Operator| {
        let mut program = subband_backend::Program::new(dtype, 1);
        let (input, output) =
            (program.input(40 * 600).plane(0, 40, 600), program.output(40 * 600).plane(0, 40, 600));
        operator.apply(&mut program, input, output).expect("the defaults are valid");
        program
    };
    operators.map(build).into()
}
