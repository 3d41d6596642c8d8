//! Denoising and fusion by contourlets, and the tools for coefficients.

use ndarray::{Array2, Array3, ArrayD, Axis};
use subband_apps::{Denoise, Fusion, Noise, Shrink, Threshold};
use subband_backend::{Band, Coefficients, Device, Layout, Real, Strips};
use subband_transforms::{Contourlet, Nsct};

use crate::apps::{run, tolerance};
use crate::plans::Check;
use crate::vectors::stored;
use crate::{Failure, Outcome, compare};

/// Every check in `T`.
pub fn checks<T: Real>() -> [Check; 4] {
    [
        ("contourlet denoisers equal the model", denoisers_equal_the_model::<T>),
        ("contourlet fusion equals the model", fusion_equals_the_model::<T>),
        ("speckle and poisson noise keep the mean", other_noise_keeps_the_mean::<T>),
        ("coefficient tools equal the host's", tools_equal_the_host::<T>),
    ]
}

fn model(name: &str) -> Result<Vec<f64>, Failure> {
    Ok(stored("model_contourlet_apps.npz", name)?.into_iter().collect())
}

/// The model's noise gains are exact, and a threshold here is about 20.
fn denoisers_equal_the_model<T: Real>(device: &Device) -> Outcome {
    let noisy = stored("model_lfad.npz", "noisy")?;
    for (name, denoise) in [
        ("nsct", Denoise::nsct(Nsct::new([2, 1])).with_margin(5)),
        ("contourlet", Denoise::contourlet(Contourlet::new([3, 0])).with_margin(0)),
    ] {
        let denoise =
            denoise.with_threshold(Threshold::Stepped(2.0, 1.0)).with_sigma(model("sigma")?[0]);
        compare(
            name,
            &run::<T>(device, denoise.clone().with_sigma(20.0), &noisy)?,
            &model(name)?,
            0.2,
        )?;
        compare(
            name,
            &run::<T>(device, denoise.with_sigma(0.0), &noisy)?,
            &Vec::from_iter(noisy.clone()),
            0.0,
        )?;
    }
    Ok(())
}

fn fusion_equals_the_model<T: Real>(device: &Device) -> Outcome {
    let sources = stored("model_contourlet_apps.npz", "sources")?.mapv(T::from_f64);
    let (fusion, views) = (Fusion::new(Nsct::new([1, 0])), Vec::from_iter(sources.outer_iter()));
    let fused = fusion.run(&mut Strips::new(device), &views)?;
    compare("fused", &Vec::from_iter(fused.mapv(Into::into)), &model("fused")?, tolerance::<T>())?;
    let scores = fusion.scores(
        &views,
        &stored("model_contourlet_apps.npz", "fused")?.mapv(|x| T::from_f64(x.round())).view(),
    )?;
    compare(
        "scores",
        &[scores.entropy, scores.mutual_information, scores.edges, scores.ssim],
        &model("scores")?,
        1e-9,
    )
}

fn other_noise_keeps_the_mean<T: Real>(device: &Device) -> Outcome {
    let noisy = stored("model_lfad.npz", "noisy")?.mapv(|level| (level / 40.0).floor().max(0.0));
    for (&noise, picture) in [Noise::Speckle, Noise::Poisson].iter().flat_map(|noise| {
        [noisy.clone(), &noisy * 0.0, &noisy * 0.0 + 3.0].map(|picture| (noise, picture))
    }) {
        let found = run::<T>(device, Denoise::atrous().with_levels(2).with_noise(noise), &picture)?;
        let mean = found.iter().sum::<f64>() / found.len() as f64;
        compare(
            noise,
            &[mean, found.iter().fold(0.0, |least, x| x.min(least))],
            &[picture.mean().unwrap_or_default(), 0.0],
            1e-5,
        )?;
    }
    Ok(())
}

fn tools_equal_the_host<T: Real>(device: &Device) -> Outcome {
    let layout = Layout::new(Contourlet::new([2, 0]), (2, 24, 40))?;
    // Distinct magnitudes, and then only a few.
    for modulus in [1 << 14, 8] {
        let mut numbers = (0..)
            .map(|n: i32| f64::from(n * 1237 % modulus * if n % 3 == 0 { -1 } else { 1 }) / 64.0);
        let sizes = layout.sizes().iter().map(|(band, &(rows, cols))| {
            (
                band,
                Array3::from_shape_simple_fn((2, rows, cols), || numbers.next().unwrap_or(0.0))
                    .into_dyn(),
            )
        });
        let bands: Vec<(Band, ArrayD<f64>)> = sizes.collect();
        let fresh = |device: &Device| -> Result<_, Failure> {
            let mut coefficients = Coefficients::<T>::zeros(device, &layout)?;
            bands.iter().try_for_each(|(band, array)| {
                coefficients.set_band(*band, &array.mapv(T::from_f64))
            })?;
            Ok(coefficients)
        };
        let all = |coefficients: &Coefficients<T>| -> Result<Vec<f64>, Failure> {
            Ok(layout
                .bands()
                .map(|band| coefficients.band(band))
                .collect::<Result<Vec<_>, _>>()?
                .iter()
                .flatten()
                .map(|&x| x.into())
                .collect())
        };
        for count in [0, 300] {
            let [mut found, mut expected] = [fresh(device)?, fresh(&device.pinned())?];
            found.keep_largest(count).and(expected.keep_largest(count))?;
            compare("the largest", &all(&found)?, &all(&expected)?, 0.0)?;
        }
        let (mut found, limit) =
            (fresh(device)?, |band| if band == Band::Lowpass { 0.0 } else { 0.0625 });
        let (statistics, (band, array)) = (found.statistics()?[1].scales[0][3], &bands[3]);
        let own = array.index_axis(Axis(0), 1);
        let expected = [
            own.mean(),
            Some(own.std(0.0)),
            own.abs().mean(),
            own.iter().copied().reduce(f64::min),
            own.iter().copied().reduce(f64::max),
        ];
        let numbers = [
            statistics.mean,
            statistics.deviation,
            statistics.mean_magnitude,
            statistics.least,
            statistics.greatest,
        ];
        compare(
            "statistics",
            &numbers,
            &expected.map(Option::unwrap_or_default),
            tolerance::<T>(),
        )?;
        let mut counts = Array2::<usize>::zeros((2, 16));
        array
            .indexed_iter()
            .for_each(|(at, x)| counts[[at[0], ((x + 64.0) / 8.0).clamp(0.0, 15.0) as usize]] += 1);
        if found.histogram(*band, -64.0..64.0, 16)? != counts {
            return Err(format!("the histogram is not {counts}").into());
        }
        found.threshold(Shrink::Soft, limit)?;
        let shrunk = bands.iter().flat_map(|(band, array)| {
            array.mapv(|x| x.signum() * (x.abs() - limit(*band)).max(0.0))
        });
        compare("shrunk", &all(&found)?, &Vec::from_iter(shrunk), 0.0)?;
    }
    Ok(())
}
