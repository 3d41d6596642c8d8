//! Every entry with odd sizes and wild settings. Each must give a result of the right size, or say why not.

use subband::ndarray::{Array2, Array3};
use subband::*;

/// A seeded source of settings, a third of which are out of all reason.
struct Wild(fastrand::Rng);

impl Wild {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn count(&mut self) -> usize {
        let far = self.pick(&[0, 70_000, 1 << 31, usize::MAX / 2, usize::MAX - 1, usize::MAX]);
        if self.0.u8(..3) == 0 { far } else { self.0.usize(1..6) }
    }

    fn real(&mut self) -> f64 {
        let far = [
            0.0,
            -1.0,
            1e-300,
            1e-30,
            1e30,
            1e300,
            f64::MAX,
            f64::NAN,
            f64::INFINITY,
            f64::NEG_INFINITY,
        ];
        if self.0.u8(..3) == 0 { self.pick(&far) } else { self.pick(&[0.1, 0.4, 1.0, 3.0, 20.0]) }
    }

    fn depths(&mut self) -> Vec<usize> {
        (0..self.pick(&[0, 1, 1, 1, 2, 2, 40])).map(|_| self.count()).collect()
    }

    fn size(&mut self) -> (usize, usize) {
        let sides = [0, 1, 1, 2, 3, 7, 7, 16, 16, 33, 33];
        (self.pick(&sides), self.pick(&sides))
    }

    fn picture(&mut self, size: (usize, usize)) -> Array2<f32> {
        let scale = self.pick(&[0.0, 1e-38, 1.0, 255.0, 255.0, 1e30]);
        Array2::from_shape_simple_fn(size, || scale * self.0.f32())
    }

    fn wavelet(&mut self) -> Wavelet {
        self.pick(&["haar", "bior4.4", "db20"]).parse().unwrap()
    }

    fn gabor(&mut self) -> Gabor {
        let mut gabor = Gabor::new()
            .with_scales(2)
            .with_orientations(2)
            .with_method(self.pick(GaborMethod::ALL));
        for _ in 0..2 {
            gabor = match self.0.u8(..7) {
                0 => gabor.with_scales(self.count()),
                1 => gabor.with_orientations(self.count()),
                2 => gabor.with_frequencies(self.real(), self.real()),
                3 => gabor.with_window(self.count()),
                4 => gabor.with_rank(self.count()),
                5 => gabor.with_kernel_size(self.count()),
                _ => gabor.magnitudes(),
            };
        }
        gabor
    }
}

/// `settings`, with about half of these set.
macro_rules! some {
    ($wild:ident, $settings:expr, $($method:ident($($value:expr),*)),+) => {{
        let settings = $settings;
        $(let settings = if $wild.0.bool() { settings.$method($($value),*) } else { settings };)+
        settings
    }};
}

/// Some cases must work and some be refused, or the settings test nothing.
fn survives(case: impl Fn(&mut Wild, &Device) -> Result<()>) {
    let (device, mut worked) = (Cpu::new().with_threads(1).open().unwrap(), 0);
    const CASES: u64 = 400;
    for seed in 0..CASES {
        println!("seed {seed}");
        match case(&mut Wild(fastrand::Rng::with_seed(seed)), &device) {
            Ok(()) => worked += 1,
            Err(
                Error::Invalid(why)
                | Error::NotFinite(why)
                | Error::OutOfMemory(why)
                | Error::Unsupported(why),
            ) => {
                assert!(why.contains(' '), "{why}");
            }
            Err(other) => panic!("{other}"),
        }
    }
    assert!((CASES / 20..CASES).contains(&worked), "{worked} cases worked");
}

fn transform(wild: &mut Wild, device: &Device, transform: impl Transform) -> Result<()> {
    let size = wild.size();
    println!("{transform:?} of {size:?}");
    let (picture, mut plan) = (wild.picture(size), device.plan(transform, size)?);
    let mut coefficients = plan.forward(&picture)?;
    let (band, limit) = (Band::Detail(wild.count() % 2, wild.count()), wild.real());
    let mut strips = Strips::new(device).with_limit(wild.count());
    match wild.0.u8(..7) {
        0 => coefficients.keep_largest(wild.count()),
        1 => coefficients.threshold(Shrink::Soft, |_| limit),
        2 => coefficients.histogram(band, -limit..wild.real(), wild.count()).map(drop),
        3 => coefficients.set_band(band, &picture),
        4 => plan.forward_adjoint(&coefficients).map(drop),
        5 => strips.forward_into(&picture, &mut coefficients),
        _ => coefficients.statistics().map(drop),
    }?;
    assert_eq!(plan.inverse(&coefficients)?.to_ndarray()?.shape(), picture.shape());
    Ok(())
}

fn operator(wild: &mut Wild, device: &Device, operator: impl Operator) -> Result<()> {
    let size = wild.size();
    println!("{operator:?} of {size:?}");
    let picture = wild.picture(size);
    let result = match wild.0.u8(..8) {
        0 => Strips::new(device).with_limit(wild.count()).apply(&operator, &picture)?,
        1 => {
            let size = (wild.count() % 70_000, wild.count());
            let mut stream = Stream::new(device, &operator, wild.pick(PixelFormat::ALL), size)?;
            return stream.push(&vec![9; stream.frame_bytes().min(1 << 10)]).map(drop);
        }
        _ => device.prepare(&operator, size)?.run(&picture)?.to_ndarray()?,
    };
    let (rows, cols) = operator.output_size(size.0, size.1)?;
    assert!(result.shape().ends_with(&[rows, cols]));
    Ok(())
}

macro_rules! cases {
    ($($name:ident: $run:ident, |$wild:ident| $settings:expr;)+) => {$(
        #[test]
        fn $name() {
            survives(|$wild, device| {
                let settings = $settings;
                $run($wild, device, settings)
            });
        }
    )+};
}

cases! {
    contourlet: transform, |w| some!(w, Contourlet::new(w.depths()), with_pyramid(w.pick(PyramidFilter::ALL)),
        with_directional(w.pick(DirectionalFilter::ALL)), with_method(w.pick(ContourletMethod::ALL)));
    nsct: transform, |w| some!(w, Nsct::new(w.depths()), with_tree(w.pick(NsctTree::ALL)));
    pyramid: transform, |w| Pyramid::new(w.count());
    directional_bank: transform, |w| DirectionalBank::new(w.count()).with_filter(w.pick(DirectionalFilter::ALL));
    dwt: transform, |w| Dwt::new(w.wavelet(), w.count()).with_mode(w.pick(Extension::ALL));
    swt: transform, |w| some!(w, Swt::new(w.wavelet(), w.count()), with_mode(w.pick(Extension::ALL)));
    atrous: transform, |w| Atrous::new(w.count());
    own_wavelet: transform, |w| {
        let taps = w.pick(&[0, 1, 2, 2, 3, 4, 5000]);
        let tap = w.real();
        Dwt::new(Wavelet::from_filters([taps; 4].map(|taps| vec![tap; taps]))?, 1)
    };
    convolution: operator, |w| some!(w, Convolution::new(&Array2::from_elem(w.size(), w.real())), with_mode(w.pick(ConvolutionMode::ALL)),
        with_boundary(w.pick(Extension::ALL)), with_method(w.pick(ConvolutionMethod::ALL)));
    edges: operator, |w| some!(w, Edges::new(), with_level(w.count()), with_low(w.real()), with_high(w.real()), with_mark(w.real()));
    noise_level: operator, |_w| NoiseLevel::new();
    denoise: operator, |w| {
        let domains = [Denoise::atrous(), Denoise::contourlet(Contourlet::new([w.count() % 7])), Denoise::nsct(Nsct::new([1]))];
        some!(w, w.pick(&domains), with_levels(w.count()), with_sigma(w.real()), with_noise(w.pick(Noise::ALL)),
            with_margin(w.count()), with_threshold(Threshold::Stepped(w.real(), w.real())))
    };
    collaborative: operator, |w| some!(w, Collaborative::new().with_preset(CollaborativePreset::Fast), with_sigma(w.real()),
        with_strength(w.real()), with_noise(w.pick(Noise::ALL)), with_colour(true));
    lfad: operator, |w| some!(w, w.pick(&[Lfad::plus(), Lfad::blind()]).with_steps(w.count()), with_sigma(w.real()),
        with_lambda(w.real()), with_noise(w.pick(Noise::ALL)), with_range(-w.real(), w.real()));
    gabor: operator, |w| w.gabor();
    gabor_filter: operator, |w| some!(w, GaborFilter::scikit_image(w.real(), w.real()), with_bandwidth(w.real()),
        with_sigma_x(w.real()), with_n_stds(w.real()), with_offset(w.real()));
    opencv_filter: operator, |w| GaborFilter::opencv((w.count(), w.count()), w.real(), w.real(), w.real(), w.real(), w.real());
    fusion_of_planes: operator, |w| Fusion::new(Atrous::new(1)).of_planes(w.count());
}

#[test]
fn superpixels() {
    survives(|w, device| {
        let (size, kinds) = (w.size(), [Slic::count(w.count()), Slic::step(w.count())]);
        let slic = some!(
            w,
            w.pick(&kinds),
            with_compactness(w.real()),
            with_iterations(w.count()),
            with_range(-w.real(), w.real())
        );
        let picture = w.picture(size);
        let labels = slic.plan(device, size)?.run(&picture)?.to_ndarray()?;
        assert_eq!(
            Region::measure(&labels, &picture)?.iter().map(|one| one.size).sum::<usize>(),
            picture.len()
        );
        Ok(())
    });
}

#[test]
fn regions_of_any_labels() {
    survives(|w, device| {
        let size = w.size();
        let (picture, top) = (w.picture(size), w.pick(&[i32::MIN, -1, 0, 5, 5, i32::MAX]));
        let labels = Array2::from_shape_simple_fn(size, || w.pick(&[0, 1, top]));
        let count = labels.iter().max().map_or(0, |&most| most.max(-1) as i64 + 1) as usize;
        let found = match w.0.bool() {
            true => Region::measure(&labels, &picture)?.len(),
            false => {
                w.gabor().describe_regions(&mut Strips::new(device), &picture, &labels)?.nrows()
            }
        };
        assert_eq!(found, count);
        Ok(())
    });
}

#[test]
fn segmentation() {
    survives(|w, device| {
        let (size, regions) = (w.size(), w.count());
        let segmentation = some!(
            w,
            Segmentation::new(regions),
            with_features(w.gabor()),
            with_seed(w.count() as u64)
        );
        let labels = segmentation.plan(device, size)?.run(&w.picture(size))?;
        assert!(labels.iter().all(|&label| (label as usize) < regions));
        Ok(())
    });
}

#[test]
fn oracle() {
    survives(|w, device| {
        let size = w.size();
        let oracle = some!(
            w,
            LfadOracle::new().with_steps(w.count()),
            with_lambda(w.real()),
            with_merges(w.count()),
            with_range(-w.real(), w.real())
        );
        let [noisy, clean] = [device.upload(&w.picture(size))?, device.upload(&w.picture(size))?];
        assert_eq!(oracle.plan(device, size)?.run(&noisy, &clean)?.shape(), size.into());
        Ok(())
    });
}

#[test]
fn fusion() {
    survives(|w, device| {
        let (size, other) = (w.size(), w.size());
        let picture = |w: &mut Wild| match w.0.u8(..8) {
            0 => w.picture(other).into_dyn(),
            1 => Array3::ones((w.pick(&[0, 2, 3]), size.0, size.1)).into_dyn(),
            _ => w.picture(size).into_dyn(),
        };
        let pictures = Vec::from_iter((0..w.pick(&[0, 1, 2, 2, 3, 40])).map(|_| picture(w)));
        let views = Vec::from_iter(pictures.iter().map(|picture| picture.view()));
        let fusion = Fusion::new(Nsct::new([w.count()])).with_scale(w.pick(FusionScale::ALL));
        let fused = fusion.run(&mut Strips::new(device), &views)?;
        assert!(fused.shape().ends_with(&views[0].shape()[views[0].ndim() - 2..]));
        fusion.scores(&views, &fused.view()).map(drop)
    });
}
