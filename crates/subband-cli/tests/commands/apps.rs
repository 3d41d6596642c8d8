use subband::io::{self, Origin};
use subband::ndarray::{Array2, array};

use crate::dir::TestDir;

/// The figures are a NumPy model's for another draw of the noise, which moves them by up to 0.25 dB.
/// BayesShrink depends much on sigma, so it is given the one that the model took.
#[test]
fn denoising_reaches_the_models_psnr() {
    let (dir, mut random) = (TestDir::new(), fastrand::Rng::with_seed(0));
    let mut normal =
        || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
    let noisy = dir.picture("camera.png").mapv(|sample| (sample + 20.0 * normal()) as f32);
    io::write(dir.path("noisy.npy"), &noisy, &Origin::default()).unwrap();
    for (options, figure) in [
        ("--range 0,255 --method lfad", 30.31),
        ("--range 0,255 --lfad-mode blind", 29.99),
        ("--range 0,255 --lfad-mode oracle", 30.36),
        ("--method atrous", 29.64),
        ("--threshold universal", 24.33),
        ("--threshold universal --shrink hard", 26.84),
        ("--threshold 3 --shrink hard", 28.34),
        ("--threshold bayes --sigma 20.8", 28.19),
        ("--threshold bayes --shrink hard --sigma 20.8", 28.23),
    ] {
        let printed =
            dir.run(0, &format!("denoise noisy.npy {options} --clean camera.png -o out.npy"));
        let error = dir.picture("out.npy").clamp(0.0, 255.0) - dir.picture("camera.png");
        let psnr = 10.0 * (255.0 * 255.0 / error.pow2().mean().unwrap()).log10();
        assert!((psnr - figure).abs() < 0.25, "{options}: {psnr}");
        assert!(
            printed.contains(&format!("PSNR {psnr:.2} dB"))
                && ["sigma 19.9", "sigma 20."].iter().any(|level| printed.contains(level))
                    != ["oracle", "--sigma"].iter().any(|option| options.contains(option)),
            "{printed}"
        );
    }
}

#[test]
fn a_step_is_marked_once_and_placed_between_its_columns() {
    let dir = TestDir::new();
    let step = Array2::from_shape_fn((4, 20), |(_, c)| if c < 10 { 1000.0f32 } else { 1040.0 });
    io::write(dir.path("step.tif"), &step, &Origin::default()).unwrap();
    assert!(dir.run(0, "edges step.tif -o e.png --points e.csv").contains("3 marks"));
    assert!(
        dir.picture("e.png")
            .indexed_iter()
            .all(|(at, &mark)| mark == if at[0] < 3 && at[1] == 9 { 255.0 } else { 0.0 })
    );
    let points = std::fs::read_to_string(dir.path("e.csv")).unwrap();
    assert!(points.starts_with("plane,row,column,strength\n0,0.5,9.5,40"), "{points}");
    assert!(dir.run(0, "edges step.tif -o e.png --high 41").contains(" 0 marks"));
}

#[test]
fn values_whose_squares_overflow_get_more_precision_or_an_error() {
    let dir = TestDir::new();
    dir.run(0, "denoise camera.png --sigma 9 -o usual.npy");
    for scale in [1e30, 1e-30] {
        let scaled = dir.picture("camera.png").mapv(|sample| (sample * scale) as f32);
        io::write(dir.path("scaled.npy"), &scaled, &Origin::default()).unwrap();
        dir.run(0, &format!("denoise scaled.npy --sigma {} -o out.npy", 9.0 * scale));
        // Rounding can change a group of patches.
        let errors = dir.picture("out.npy") / scale - dir.picture("usual.npy");
        assert!(
            errors.pow2().mean().unwrap().sqrt() < 1e-2
                && errors.iter().all(|error| error.abs() < 4.0)
        );
        assert!(
            dir.run(1, "edges scaled.npy --precision f32 -o e.png")
                .contains("cannot hold their squares")
        );
    }
    assert!(dir.run(1, "denoise camera.png --sigma 1e39 -o d.png").contains("too large for f32"));
}

#[test]
fn convolving_an_impulse_gives_the_kernel() {
    let dir = TestDir::new();
    io::write(dir.path("dot.npy"), &Array2::from_elem((1, 1), 2.0f32), &Origin::default()).unwrap();
    std::fs::write(dir.path("k.txt"), "1 2 3\n4 5 -6\n").unwrap();
    dir.run(0, "convolve dot.npy --kernel k.txt --mode full -o twice.npy");
    assert_eq!(dir.picture("twice.npy"), array![[2.0, 4.0, 6.0], [8.0, 10.0, -12.0]].into_dyn());
    dir.run(0, "convolve dot.npy --kernel twice.npy --boundary wrap -o sum.npy");
    assert_eq!(dir.picture("sum.npy"), array![[36.0]].into_dyn());
    for (text, options, cause) in [
        ("1 2\n3", "same", "differ in length"),
        ("0,25 0.5", "same", "'25 0.5' is not a number"),
        ("", "same", "needs taps"),
        ("1", "same --boundary smooth", "choose from zero"),
        ("1", "same --boundary mirror", "no boundary 'mirror'"),
    ] {
        std::fs::write(dir.path("k.txt"), text).unwrap();
        assert!(
            dir.run(2, &format!("convolve dot.npy --kernel k.txt -o x.npy --mode {options}"))
                .contains(cause),
            "{cause}"
        );
    }
}
