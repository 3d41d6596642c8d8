//! Strips against one piece.

use ndarray::{Array3, ArrayD, s};
use subband_apps::{
    CollaborativePreset, DenoiseMethod, Denoiser, Edges, Fusion, FusionMethod, Noise, Threshold,
};
use subband_backend::{
    AroundHoles, Backend, Buffer, Coefficients, DType, Device, DeviceInfo, Element, Error,
    Executable, InMemory, Layout, Operator, Origin, Plan, Program, Shuttle, Strips,
};
use subband_signal::{Boundary, DirectionalFilter, Extension, PyramidFilter};
use subband_transforms::{
    Atrous, Contourlet, ContourletMethod, Dwt, Nsct, Pyramid, ReversibleDwt, Swt,
};

use crate::{Failure, Outcome, compare};

/// A backend that hides whether it works on host memory, so that it is given strips as a GPU is.
pub struct Distant(pub Device);

impl Backend for Distant {
    fn info(&self) -> DeviceInfo {
        self.0.info()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>, Error> {
        self.0.backend().allocate(bytes)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Box<dyn Buffer>, Error> {
        self.0.backend().allocate_pinned(bytes)
    }

    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>, Error> {
        self.0.backend().compile(program)
    }

    fn synchronize(&self) -> Result<(), Error> {
        self.0.synchronize()
    }

    fn shuttle(&self, bytes: usize) -> Result<Box<dyn Shuttle>, Error> {
        self.0.backend().shuttle(bytes)
    }
}

/// Holds both directions within `share` of the image's bytes to the CPU's result in one piece. The inverse
/// gets random bands, so that none of its rows can hide behind the forward's. Returns the fewer strips.
pub fn check<T: Element>(
    device: &Device,
    layout: &Layout,
    share: f64,
    tolerance: f64,
) -> Result<usize, Failure> {
    let (cpu, shape) = (subband_cpu::Cpu::new().with_threads(1).open()?, layout.shape());
    let mut random = fastrand::Rng::with_seed(shape.rows() as u64);
    let mut noise =
        |dims: Vec<usize>| ArrayD::from_shape_simple_fn(dims, || T::from_f64(random.i8(..).into()));
    let same = |what: &dyn std::fmt::Display, found: ArrayD<T>, expected: ArrayD<T>| {
        let [found, expected]: [Vec<f64>; 2] =
            [found, expected].map(|array| array.into_iter().map(Into::into).collect());
        let peak = expected.iter().fold(128.0, |peak: f64, x| peak.max(x.abs()));
        compare(format_args!("{layout:?}: {what}"), &found, &expected, tolerance * peak)
    };
    let limit = (share * (size_of::<T>() * shape.rows() * shape.cols()) as f64) as usize;
    let (mut strips, mut plan) =
        (Strips::new(device).with_limit(limit), Plan::<T>::new(&cpu, layout.clone()));
    let (picture, mut found) = (noise(shape.dims()), Coefficients::zeros(&cpu, layout)?);
    strips.forward_into(&picture, &mut found)?;
    let (expected, forward) = (plan.forward(&picture)?, (strips.count(), strips.device_bytes()));
    for band in layout.bands() {
        same(&band, found.band(band)?, expected.band(band)?)?;
        found.set_band(band, &noise(layout.band_shape(band)?.dims()))?;
    }
    same(&"the inverse", strips.inverse(&found)?, plan.inverse(&found)?.to_ndarray()?)?;
    if forward.1.max(strips.device_bytes()) > limit {
        return Err(format!("{layout:?} took more than {limit} bytes").into());
    }
    Ok(forward.0.min(strips.count()))
}

pub(crate) fn pinned_memory_gives_the_same(device: &Device) -> Outcome {
    let layout = Layout::new(Dwt::new("db2".parse()?, 2), (2, 1500, 70))?;
    let (pinned, cpu) = (device.pinned(), subband_cpu::Cpu::new().open()?);
    let picture =
        Array3::from_shape_fn((2, 1500, 70), |(n, r, c)| ((n + 3 * r + c * c) as f32).sin());
    let mut strips = Strips::new(&Device::new(Distant(device.clone()))).with_limit(400_000);
    let [mut found, mut expected] =
        [Coefficients::zeros(&pinned, &layout)?, Coefficients::zeros(&cpu, &layout)?];
    let mut back = pinned.zeros::<f32>(layout.shape())?;
    strips.forward_into(&pinned.upload(&picture)?.view()?, &mut found)?;
    strips.forward_into(&picture, &mut expected)?;
    strips.inverse_into(&found, &mut back.view_mut()?)?;
    let same_bands = layout.bands().all(|band| found.band(band) == expected.band(band));
    if strips.count() < 4 || !same_bands || back.view()? != strips.inverse(&expected)? {
        return Err("pinned and ordinary memory gave different results".into());
    }
    Ok(())
}

pub(crate) fn strips_equal_one_piece(device: &Device) -> Outcome {
    check::<f32>(device, &Layout::new(Atrous::new(2), (2, 3000, 45))?, 0.5, 1e-5)?;
    let device = &Device::new(Distant(device.clone()));
    let short = Contourlet::new([2])
        .with_pyramid(PyramidFilter::Cdf53)
        .with_directional(DirectionalFilter::Cdf97);
    let mut counts =
        vec![check::<i32>(device, &Layout::new(ReversibleDwt::new(3), (2, 2001, 37))?, 1.5, 0.0)?];
    for layout in [
        Layout::new(short.clone(), (2, 1501, 90))?,
        Layout::new(short.with_method(ContourletMethod::Direct), (3001, 30))?,
        Layout::new(Contourlet::new([3, 0]), (4000, 64))?,
        Layout::new(Pyramid::new(2), (1999, 50))?,
        Layout::new(Dwt::new("db3".parse()?, 2).with_mode(Extension::Periodization), (1003, 45))?,
        Layout::new(Swt::new("haar".parse()?, 2).with_mode(Extension::Symmetric), (2000, 45))?,
        Layout::new(Atrous::new(3), (3000, 45))?,
    ] {
        counts.push(check::<f32>(device, &layout, 1.5, 1e-5)?);
    }
    if counts.iter().any(|&count| count < 3) {
        return Err(format!("too few strips to show anything: {counts:?}").into());
    }
    // Whole images of a batch fit, and the toolbox's boundary needs no more.
    let toolbox = Layout::new(Contourlet::new([2]).with_boundary(Boundary::Toolbox), (9, 64, 48))?;
    check::<f32>(device, &toolbox, 8.0, 1e-5)?;
    let mut bands = Coefficients::zeros(&subband_cpu::Cpu::new().open()?, &toolbox)?;
    match Strips::new(device)
        .with_limit(9000)
        .forward_into(&Array3::<f32>::zeros((9, 64, 48)), &mut bands)
    {
        Err(Error::OutOfMemory(message))
            if message.contains("needs") && message.contains("periodic") =>
        {
            Ok(())
        }
        other => Err(format!("a job that cannot be split gave {other:?}").into()),
    }
}

/// The largest difference between the result in at least so many `strips` and that in one piece.
fn difference(
    device: &Device,
    operator: &dyn Operator,
    picture: &Array3<f32>,
    strips: usize,
) -> Result<f32, Failure> {
    let run = |limit: usize| -> Result<_, Error> {
        let (mut runner, mut result) = (Strips::new(device).with_limit(limit), InMemory::default());
        runner.apply_rows(operator, picture, DType::F32, &mut result)?;
        Ok((result.into_array::<f32>()?, runner.count(), runner.device_bytes()))
    };
    let (whole, 1, bytes) = run(usize::MAX)? else { return Err("it is not in one piece".into()) };
    // On a GPU, one piece also holds the estimate of the noise, which strips leave to the host.
    let (cut, count, _) = match run(bytes / strips)? {
        (_, count, _) if count < strips => run(bytes / strips / 2)?,
        enough => enough,
    };
    if count < strips {
        return Err(format!("{count} strips are too few to show anything").into());
    }
    Ok((cut - whole).iter().fold(0.0, |most: f32, error| most.max(error.abs())))
}

/// The noise grows down the image, and only one strip has the outlier, so no strip has the whole one's statistics.
pub(crate) fn applications_equal_one_piece(device: &Device) -> Outcome {
    let mut random = fastrand::Rng::with_seed(3);
    let mut picture = |planes: usize| {
        let mut picture = Array3::from_shape_fn((planes, 6001, 21), |(n, r, c)| {
            let step = ((r + 9 * n) / 37 + c / 11) % 3;
            40.0 + 60.0 * step as f32 + random.f32() * (5.0 + r as f32 / 160.0)
        });
        picture[[0, 5000, 7]] = 3000.0;
        picture
    };
    let (gray, pair) = (picture(1), picture(2));
    let denoiser = |method, change: fn(&mut Denoiser)| {
        let mut denoiser = Denoiser::new(method);
        change(&mut denoiser);
        denoiser.operator(&Origin::default())
    };
    let atrous = DenoiseMethod::Atrous(Atrous::new(3));
    let cases: [(&str, &dyn Operator, _); 10] = [
        (
            "collaborative",
            &denoiser(DenoiseMethod::Collaborative, |it| {
                it.preset = Some(CollaborativePreset::Fast)
            })?,
            &gray,
        ),
        ("lfad", &denoiser(DenoiseMethod::Lfad, |it| it.steps = Some(3))?, &gray),
        ("lfad-blind", &denoiser(DenoiseMethod::LfadBlind, |it| it.steps = Some(3))?, &gray),
        ("bayes", &denoiser(atrous.clone(), |it| it.threshold = Some(Threshold::Bayes))?, &gray),
        ("poisson", &denoiser(atrous.clone(), |it| it.noise = Noise::Poisson)?, &gray),
        ("speckle", &denoiser(atrous, |it| it.noise = Noise::Speckle)?, &gray),
        ("contourlet", &denoiser(DenoiseMethod::Contourlet(Contourlet::new([2])), |_| ())?, &gray),
        ("nsct", &denoiser(DenoiseMethod::Nsct(Nsct::new([1])), |_| ())?, &gray),
        ("edges", &Edges::new(), &gray),
        ("fusion", &Fusion::named(FusionMethod::Swt, &[0, 0])?.of_planes(2), &pair),
    ];
    for (name, operator, picture) in cases {
        let error =
            difference(device, operator, picture, 4).map_err(|why| format!("{name}: {why}"))?;
        if error.is_nan() || error > 0.01 {
            return Err(format!("{name} in strips is off by {error}").into());
        }
    }
    Ok(())
}

/// The lower half is a flat hole, which would bring a noise level down to nothing if it counted.
pub(crate) fn holes_enter_no_statistic(device: &Device) -> Outcome {
    let mut random = fastrand::Rng::with_seed(4);
    let picture = Array3::from_shape_fn((2, 6001, 21), |(plane, row, _)| match (plane, row) {
        (0, ..2500) => 100.0 + 20.0 * (random.f32() - 0.5),
        (0, _) => 100.0,
        _ => f32::from(row < 2500),
    });
    let atrous = DenoiseMethod::Atrous(Atrous::new(3));
    for (method, threshold) in [
        (DenoiseMethod::Lfad, None),
        (atrous.clone(), None),
        (atrous, Some(Threshold::Bayes)),
        (DenoiseMethod::Contourlet(Contourlet::new([2])), Some(Threshold::Bayes)),
        (DenoiseMethod::Nsct(Nsct::new([1])), None),
    ] {
        let mut denoiser = Denoiser::new(method);
        denoiser.threshold = threshold;
        let operator = AroundHoles(denoiser.operator(&Origin::default())?);
        let mut result = InMemory::default();
        Strips::new(device).apply_rows(&operator, &picture, DType::F32, &mut result)?;
        let clean = result.into_array::<f32>()?.into_shape_clone((6001, 21)).expect("one plane");
        let left = clean.slice(s![..2500, ..]).std(0.0);
        let error = difference(device, &operator, &picture, 4)?;
        if !(left < 3.2 && error <= 0.01) {
            return Err(format!("{denoiser:?} left {left} of 5.8, and {error} in strips").into());
        }
    }
    match difference(device, &AroundHoles(Edges::new()), &picture, 4)? {
        ..=0.01 => Ok(()),
        error => Err(format!("edges in strips are off by {error}").into()),
    }
}
