//! Superpixels and LFAD against a NumPy model.

use ndarray::{Array2, ArrayD};
use subband_apps::{Lfad, LfadOracle, Region, Slic};
use subband_backend::{Device, Real, Shape};

use crate::apps::{run, tolerance};
use crate::plans::Check;
use crate::vectors::stored;
use crate::{Failure, Outcome, compare};

/// Every check in `T`.
pub fn checks<T: Real>() -> [Check; 5] {
    [
        ("slic equals the model", slic_equals_the_model::<T>),
        ("lfad equals the model", lfad_equals_the_model::<T>),
        ("lfad oracle equals the model", oracle_equals_the_model::<T>),
        ("lfad keeps an image's range", any_range_gives_the_same::<T>),
        ("lfad and slic of flat and tiny images", flat_and_tiny_pictures_come_back::<T>),
    ]
}

fn array(name: &str) -> Result<ArrayD<f64>, Failure> {
    stored("model_lfad.npz", name)
}

fn model(name: &str) -> Result<Vec<f64>, Failure> {
    Ok(array(name)?.into_iter().collect())
}

pub(crate) fn cut<T: Real>(
    device: &Device,
    slic: Slic,
    picture: &ArrayD<f64>,
) -> Result<ArrayD<i32>, Failure> {
    let mut plan = slic.plan::<T>(device, Shape::from_dims(picture.shape())?)?;
    Ok(plan.run(&picture.mapv(T::from_f64))?.to_ndarray()?)
}

fn compare_labels(found: &ArrayD<i32>, name: &str) -> Outcome {
    compare(name, &Vec::from_iter(found.mapv(f64::from)), &model(name)?, 0.0)
}

pub(crate) fn consult<T: Real>(
    device: &Device,
    oracle: LfadOracle,
    pictures: [&ArrayD<f64>; 2],
) -> Result<Vec<f64>, Failure> {
    let [noisy, clean] = pictures.map(|picture| device.upload(&picture.mapv(T::from_f64)));
    let mut plan = oracle.plan(device, (pictures[0].shape()[0], pictures[0].shape()[1]))?;
    Ok(plan.run(&noisy?, &clean?)?.to_ndarray()?.into_iter().map(Into::into).collect())
}

fn slic_equals_the_model<T: Real>(device: &Device) -> Outcome {
    let (rgb, colour) = (array("rgb")?, Slic::step(9).with_colour(true));
    let labels = cut::<T>(device, colour.clone().with_range(0.0, 255.0), &rgb)?;
    compare_labels(&labels, "slic_rgb_9")?;
    let numbers =
        |region: Region| [&[region.size as f64][..], &region.centre, &region.mean].concat();
    let regions = Vec::from_iter(Region::measure(&labels, &rgb)?.into_iter().flat_map(numbers));
    compare("regions", &regions, &model("regions")?, 1e-10)?;
    // Its samples go from 0 to 255, so with no range it is the same image on any scale.
    compare_labels(&cut::<T>(device, colour, &(rgb * 257.0 - 1000.0))?, "slic_rgb_9")?;
    let gray = Slic::step(5).with_smoothing(true).with_compactness(25.5).with_iterations(4);
    compare_labels(&cut::<T>(device, gray.with_range(0.0, 255.0), &array("noisy")?)?, "slic_gray_5")
}

fn lfad_equals_the_model<T: Real>(device: &Device) -> Outcome {
    let plus = Lfad::plus().with_range(0.0, 255.0);
    let sigma = model("sigma")?[0];
    for (name, input, lfad) in [
        ("plus", "noisy", plus.clone().with_sigma(sigma)),
        ("plus_30_5", "noisy", plus.clone().with_sigma(30.0).with_steps(5)),
        ("plus_rgb", "noisy_rgb", plus.with_colour(true).with_sigma(15.0)),
        ("blind", "noisy", Lfad::blind().with_range(0.0, 255.0).with_sigma(sigma)),
    ] {
        compare(
            name,
            &run::<T>(device, lfad, &array(input)?)?,
            &model(name)?,
            10.0 * tolerance::<T>(),
        )?;
    }
    Ok(())
}

/// A near tie can give a region another number of steps, so the error is compared.
fn oracle_equals_the_model<T: Real>(device: &Device) -> Outcome {
    let (noisy, clean) = (array("noisy")?, array("clean")?);
    let decibels = |picture: Vec<f64>| {
        10.0 * picture.iter().zip(&clean).map(|(a, b)| (a - b).powi(2)).sum::<f64>().log10()
    };
    let oracle = LfadOracle::new().with_range(0.0, 255.0);
    for (name, oracle) in [("oracle", oracle.clone()), ("oracle_10", oracle.with_lambda(10.0))] {
        let found = consult::<T>(device, oracle, [&noisy, &clean])?;
        compare(name, &[decibels(found)], &[decibels(model(name)?)], 1e-3)?;
    }
    Ok(())
}

fn any_range_gives_the_same<T: Real>(device: &Device) -> Outcome {
    for (scale, black) in [(256.0, 0.0), (1.0 / 4096.0, -0.03125)] {
        let noisy = array("noisy")? * scale + black;
        let blind = Lfad::blind().with_range(black, black + 255.0 * scale);
        for (name, lfad) in [("plus", Lfad::plus()), ("blind", blind)] {
            let lfad = lfad.with_sigma(model("sigma")?[0] * scale);
            let levels = run::<T>(device, lfad, &noisy)?.into_iter().map(|x| (x - black) / scale);
            compare(name, &Vec::from_iter(levels), &model(name)?, 10.0 * tolerance::<T>())?;
        }
    }
    Ok(())
}

fn flat_and_tiny_pictures_come_back<T: Real>(device: &Device) -> Outcome {
    let plus = Lfad::plus().with_steps(2);
    for size in [(1, 1), (2, 9), (21, 3)] {
        let flat = Array2::from_elem(size, f64::from(77.7f32)).into_dyn();
        let samples = flat.as_slice().unwrap_or_default();
        for lfad in [
            plus.clone(),
            plus.clone().with_sigma(1e-5),
            Lfad::blind().with_steps(2).with_sigma(9.0),
        ] {
            compare(format_args!("{lfad:?}"), &run::<T>(device, &lfad, &flat)?, samples, 0.0)?;
        }
        let oracle = LfadOracle::new().with_steps(2);
        compare("oracle", &consult::<T>(device, oracle, [&flat, &flat])?, samples, 0.0)?;
        let labels = cut::<T>(device, Slic::step(30), &flat)?;
        compare("labels", &Vec::from_iter(labels.mapv(f64::from)), &vec![0.0; flat.len()], 0.0)?;
    }
    let noisy = array("noisy")?;
    compare("no noise", &run::<T>(device, plus.with_sigma(0.0), &noisy)?, &model("noisy")?, 0.0)
}
