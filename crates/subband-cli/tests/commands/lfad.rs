use subband::io::{self, Channels, Origin, SampleType};
use subband::ndarray::{Array2, s};

use crate::dir::TestDir;

/// The counts and the sums of the labels are a NumPy model's.
#[test]
fn superpixels_equal_the_models() {
    let dir = TestDir::new();
    for (arguments, count, sum) in
        [("camera.png --step 16", 1024, 133_617_628.0), ("coffee.png", 425, 50_530_147.0)]
    {
        let printed =
            dir.run(0, &format!("superpixels {arguments} -o labels.png --preview outlines.png"));
        assert!(printed.contains(&format!("{count} labels")), "{printed}");
        assert_eq!(dir.picture("labels.png").sum(), sum);
    }
    let (labels, outlines) = (dir.picture("labels.png"), dir.picture("outlines.png"));
    let border = (0..599).find(|&c| labels[[9, c]] != labels[[9, c + 1]]).unwrap();
    assert_eq!(outlines.slice(s![.., 9, border]).to_vec(), [255.0, 255.0, 0.0]);
}

#[test]
fn superpixels_follow_an_edge_on_any_scale() {
    let dir = TestDir::new();
    let inside = |r: usize, c: usize| r.abs_diff(30).pow(2) + c.abs_diff(37).pow(2) < 400;
    for (name, kind, levels) in [
        ("deep.png", SampleType::Uint16, [1000.0, 1090.0]),
        ("faint.npy", SampleType::Float32, [-3e-7f32, 1e-7]),
    ] {
        let disc = Array2::from_shape_fn((64, 80), |(r, c)| levels[usize::from(inside(r, c))]);
        io::write(dir.path(name), &disc, &Origin::new(kind, Channels::Gray)).unwrap();
        dir.run(0, &format!("superpixels {name} --step 10 -o labels.npy"));
        let mut sides = [None; 48];
        for (at, &label) in dir.picture("labels.npy").indexed_iter() {
            let side = inside(at[0], at[1]);
            assert_eq!(*sides[label as usize].get_or_insert(side), side, "{name} at {at:?}");
        }
    }
}

#[test]
fn sixteen_bits_and_colour_come_back_as_they_went_in_but_cleaner() {
    let (dir, mut random) = (TestDir::new(), fastrand::Rng::with_seed(0));
    let clean =
        dir.picture("coffee.png").slice(s![.., 100..190, 200..300]).mapv(|x| 9000.0 + 16.0 * x);
    let noisy = clean.mapv(|x| x + 1000.0 * (random.f64() - 0.5));
    io::write(dir.path("noisy.png"), &noisy, &Origin::new(SampleType::Uint16, Channels::Rgb))
        .unwrap();
    for mode in ["plus", "blind"] {
        dir.run(0, &format!("denoise noisy.png --lfad-mode {mode} -o out.png"));
        let [after, before] = ["out.png", "noisy.png"].map(|name| dir.picture(name) - &clean);
        assert!(after.pow2().sum() < before.pow2().sum() / 3.0, "{mode}");
        assert!(after.mean().unwrap().abs() < 10.0, "{mode}");
    }
}

#[test]
fn wrong_settings_are_named() {
    let dir = TestDir::new();
    for (status, arguments, cause) in [
        (2, "denoise camera.png --sigma -1", "not negative"),
        (2, "denoise camera.png --lfad-mode oracle", "--clean"),
        (1, "denoise camera.png --lfad-mode oracle --clean coffee.png", "[3, 400, 600]"),
        (2, "denoise camera.png --steps 3 --levels 2", "belong to --method atrous"),
        (2, "denoise camera.png --lambda 0", "lambda must be"),
        (1, "denoise camera.png --memory-limit 1MiB", "needs"),
        (2, "superpixels camera.png --step 1", "the step must be from 2 to 256"),
        (2, "superpixels camera.png --count 0", "at least 1"),
        (2, "superpixels camera.png --compactness nan", "the compactness"),
        (1, "superpixels camera.png --memory-limit 1MiB", "cannot be split"),
    ] {
        let printed = dir.run(status, &format!("{arguments} -o x.png"));
        assert!(printed.contains(cause), "{printed}");
    }
    assert_eq!(dir.files("."), ["camera.png", "coffee.png"]);
}
