//! Gabor filters, features and segmentation against scikit-image, OpenCV and a NumPy model.

use ndarray::{Array2, ArrayD, s};
use subband_apps::{Gabor, GaborFilter, GaborMethod, GaborPreset, Segmentation};
use subband_backend::{Device, Real, Strips};

use crate::apps::{run, tolerance};
use crate::plans::Check;
use crate::strips::Distant;
use crate::vectors::stored;
use crate::{Failure, Outcome, compare};

/// Every check in `T`.
pub fn checks<T: Real>() -> [Check; 6] {
    [
        ("gabor features equal the model", features_equal_the_model::<T>),
        ("gabor filters equal scikit-image and opencv", filters_equal_their_libraries::<T>),
        ("gabor descriptors equal the model", descriptors_equal_the_model::<T>),
        ("gabor features of flat and tiny images", flat_and_tiny_pictures_are_finite::<T>),
        ("gabor features in strips", strips_equal_one_piece::<T>),
        ("gabor segments equal the model", segments_equal_the_model::<T>),
    ]
}

fn expected(name: &str) -> Result<Vec<f64>, Failure> {
    Ok(stored("gabor.npz", name)?.into_iter().collect())
}

fn picture<T: Real>(name: &str) -> Result<Array2<T>, Failure> {
    Ok(stored("gabor.npz", name)?.into_dimensionality()?.mapv(T::from_f64))
}

fn features_equal_the_model<T: Real>(device: &Device) -> Outcome {
    let (picture, cut) = (stored("gabor.npz", "picture")?, Gabor::new().with_kernel_size(32));
    for (name, gabor) in [
        ("fine", Gabor::new()),
        ("fast", Gabor::new().with_preset(GaborPreset::Fast)),
        ("exact_32", cut.clone().with_method(GaborMethod::Direct)),
        ("exact_32", cut.with_method(GaborMethod::Fft)),
        ("rank_1_16", Gabor::new().with_rank(1).with_kernel_size(16).with_window(16)),
        (
            "other",
            Gabor::new()
                .with_scales(3)
                .with_orientations(5)
                .with_frequencies(0.1, 0.3)
                .with_window(7),
        ),
    ] {
        let found = run::<T>(device, &gabor, &picture)?;
        let found = ndarray::Array3::from_shape_vec((found.len() / picture.len(), 45, 61), found)?;
        let found = Vec::from_iter(found.slice(s![.., ..;11, ..;12]).iter().copied());
        compare(
            format_args!("{gabor:?}"),
            &found,
            &expected(name)?,
            10.0 * tolerance::<T>().min(2e-4),
        )?;
    }
    Ok(())
}

fn filters_equal_their_libraries<T: Real>(device: &Device) -> Outcome {
    let corner = stored("gabor.npz", "picture")?.slice(s![..14, ..19]).to_owned().into_dyn();
    let given = GaborFilter::scikit_image(0.31, 2.1)
        .with_bandwidth(1.5)
        .with_sigma_y(2.5)
        .with_n_stds(2.0)
        .with_offset(0.4);
    for (name, filter) in [
        ("skimage_default", GaborFilter::scikit_image(0.2, 0.7)),
        ("skimage_given", given),
        ("opencv_sized", GaborFilter::opencv((9, 6), 2.0, 0.6, 5.0, 0.5, 0.3)),
        (
            "opencv_unsized",
            GaborFilter::opencv((0, 0), 1.2, 2.0, 4.0, 0.8, std::f64::consts::FRAC_PI_2),
        ),
    ] {
        compare(name, &run::<T>(device, filter, &corner)?, &expected(name)?, tolerance::<T>())?;
    }
    Ok(())
}

fn descriptors_equal_the_model<T: Real>(device: &Device) -> Outcome {
    let picture = picture::<T>("picture")?;
    let labels = Array2::from_shape_fn(picture.dim(), |(_, c)| c as i32 / 21 - 1);
    let found =
        Gabor::new().with_rank(2).describe_regions(&mut Strips::new(device), &picture, &labels)?;
    compare("descriptors", &Vec::from_iter(found), &expected("regions")?, tolerance::<T>())
}

/// Brightness is ignored, so every feature of a flat image is 0.
fn flat_and_tiny_pictures_are_finite<T: Real>(device: &Device) -> Outcome {
    for size in [[1, 1], [2, 9], [40, 3]] {
        let flat = ArrayD::from_elem(&size[..], 200.0);
        let features = run::<T>(device, Gabor::new(), &flat)?;
        compare("features", &features, &vec![0.0; 48 * flat.len()], tolerance::<T>())?;
    }
    let labels =
        Segmentation::new(6).plan(device, (2, 3))?.run(&Array2::from_elem((2, 3), T::default()))?;
    let distinct = std::collections::BTreeSet::from_iter(labels);
    if distinct != (0..6).collect() {
        return Err(format!("six pixels in six regions got {distinct:?}").into());
    }
    Ok(())
}

fn strips_equal_one_piece<T: Real>(device: &Device) -> Outcome {
    let tall =
        Array2::from_shape_fn((2203, 9), |(r, c)| ((r * 9 + c) as f64).powi(2).sin()).into_dyn();
    let gabor = Gabor::new().with_preset(GaborPreset::Fast);
    let mut strips = Strips::new(&Device::new(Distant(device.clone())))
        .with_limit(60 * tall.len() * size_of::<T>());
    let found =
        Vec::from_iter(strips.apply(&gabor, &tall.mapv(T::from_f64))?.into_iter().map(Into::into));
    if strips.count() < 2 {
        return Err("it was not split".into());
    }
    compare("features", &found, &run::<T>(device, gabor, &tall)?, tolerance::<T>() / 100.0)
}

fn segments_equal_the_model<T: Real>(device: &Device) -> Outcome {
    let (mosaic, expected) = (picture::<T>("mosaic")?, expected("segments")?);
    let whole = Segmentation::new(3).with_seed(7);
    for segmentation in [whole.clone(), whole.with_limit(120 * mosaic.len() * size_of::<T>())] {
        let found = segmentation.plan(device, mosaic.dim())?.run(&mosaic)?;
        // Runs that end in the same regions differ by rounding, so which one names them is open.
        let mut counts = [[0; 3]; 3];
        found
            .iter()
            .zip(&expected)
            .for_each(|(&found, &expected)| counts[found as usize][expected as usize] += 1);
        let agreed: usize = counts.iter().filter_map(|row| row.iter().max()).sum();
        if agreed + 10 < mosaic.len() {
            return Err(format!("{segmentation:?} and the model share pixels as {counts:?}").into());
        }
    }
    Ok(())
}
