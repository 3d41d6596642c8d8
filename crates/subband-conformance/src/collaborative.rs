//! Collaborative denoising against a NumPy model, and its estimate against noise that is known.

use ndarray::{Array2, ArrayD, s};
use subband_apps::{Collaborative, CollaborativePreset, Denoise, Lfad, NoiseLevel};
use subband_backend::{Device, Operator, Real};

use crate::apps::run;
use crate::outliers::{decibels, scene};
use crate::plans::Check;
use crate::vectors::stored;
use crate::{Outcome, compare};

/// Every check in `T`.
pub fn checks<T: Real>() -> [Check; 4] {
    [
        ("collaborative denoising equals the model", equals_the_model::<T>),
        ("collaborative denoising leaves images with no noise", clean_pictures_come_back::<T>),
        ("collaborative denoising keeps an image's units", any_units_give_the_same::<T>),
        ("every denoiser removes correlated noise", correlated_noise_goes::<T>),
    ]
}

/// A near tie can change a group or a rank, so the root mean square is bounded tightly, and the largest error loosely.
pub(crate) fn compare_denoised(
    what: impl std::fmt::Display,
    found: &[f64],
    expected: &[f64],
    sigma: f64,
) -> Outcome {
    compare(&what, found, expected, 0.1 * sigma)?;
    let error = (10f64.powf(decibels(found, expected) / 10.0) / found.len() as f64).sqrt();
    compare(format_args!("the error of {what}"), &[error], &[0.0], 0.002 * sigma)
}

fn equals_the_model<T: Real>(device: &Device) -> Outcome {
    let array = |name: &str| stored("model_collaborative.npz", name);
    for &preset in CollaborativePreset::ALL {
        for input in ["gray", "colour", "thin", "volume", "thin_volume"] {
            let own = Collaborative::new()
                .with_preset(preset)
                .with_sigma(20.0)
                .with_colour(array(input)?.shape()[0] == 3)
                .with_dims(array(input)?.ndim() - 1);
            let name = format!("{input}_{preset}");
            compare_denoised(
                &name,
                &run::<T>(device, own, &array(input)?)?,
                &Vec::from_iter(array(&name)?),
                20.0,
            )?;
        }
        let name = format!("correlated_{preset}");
        let found =
            run::<T>(device, Collaborative::new().with_preset(preset), &array("correlated")?)?;
        compare_denoised(&name, &found, &Vec::from_iter(array(&name)?), 20.0)?;
    }
    Ok(())
}

fn fast() -> Collaborative {
    Collaborative::new().with_preset(CollaborativePreset::Fast)
}

fn clean_pictures_come_back<T: Real>(device: &Device) -> Outcome {
    let flat = |size: &[usize]| ArrayD::from_elem(size, f64::from(77.7f32));
    for (own, picture) in [
        (fast(), flat(&[1, 1])),
        (fast(), flat(&[2, 90])),
        (fast(), flat(&[50, 60])),
        (fast().with_sigma(9.0), flat(&[21, 3])),
        (fast(), scene(0.0)),
        (fast().with_sigma(0.0), scene(20.0)),
        (fast().with_strength(0.0), scene(20.0)),
    ] {
        let found = run::<T>(device, &own, &picture)?;
        compare(
            format_args!("{own:?} on {:?}", picture.shape()),
            &found,
            &Vec::from_iter(picture.clone()),
            0.0,
        )?;
    }
    Ok(())
}

fn any_units_give_the_same<T: Real>(device: &Device) -> Outcome {
    let noisy = scene(20.0);
    let expected = run::<T>(device, fast(), &noisy)?;
    for (scale, black) in [(256.0, 0.0), (1.0 / 4096.0, -0.03125), (1.0, 1e5)] {
        let found = run::<T>(device, fast(), &(&noisy * scale + black))?;
        let levels = Vec::from_iter(found.into_iter().map(|x| (x - black) / scale));
        compare_denoised(format_args!("times {scale} plus {black}"), &levels, &expected, 20.0)?;
    }
    Ok(())
}

/// Its second differences are a fifth of those of white noise. The stripes, which are in most blocks, add to its level.
fn correlated_noise_goes<T: Real>(device: &Device) -> Outcome {
    let (mut random, clean) = (fastrand::Rng::with_seed(5), scene(0.0));
    let (rows, cols) = (clean.shape()[0], clean.shape()[1]);
    let white = Array2::from_shape_simple_fn((rows + 1, cols + 1), || {
        (0..12).map(|_| random.f64() - 0.5).sum::<f64>()
    });
    let noise = Array2::from_shape_fn((rows, cols), |(r, c)| {
        5.0 * white.slice(s![r..r + 2, c..c + 2]).sum()
    });
    let (noisy, clean) = (&clean + noise, Vec::from_iter(clean));
    compare("sigma", &run::<T>(device, NoiseLevel::new(), &noisy)?, &[10.0], 2.5)?;
    let before = decibels(&Vec::from_iter(noisy.clone()), &clean);
    let denoisers: [(&dyn Operator, f64); 3] =
        [(&fast(), 7.0), (&Lfad::plus(), 3.0), (&Denoise::atrous(), 1.5)];
    for (denoiser, least) in denoisers {
        let gain = before - decibels(&run::<T>(device, denoiser, &noisy)?, &clean);
        if gain.is_nan() || gain < least {
            return Err(format!("{denoiser:?} gains {gain} dB").into());
        }
    }
    Ok(())
}
