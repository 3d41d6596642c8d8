//! What a viewer shows of an image that has an outlier.

use subband::io::{self, Channels, Origin, SampleType};
use subband::ndarray::{Array2, s};

use crate::dir::TestDir;

/// A dir with `plain.npy`, and `spoilt.npy` which has `outlier` in its first row.
fn with_outlier(outlier: f32) -> TestDir {
    let (dir, origin) = (TestDir::new(), Origin::new(SampleType::Float32, Channels::Gray));
    let mut picture = TestDir::dataset("camera").slice_move(s![64..320, 128..384]) + 100.0;
    io::write(dir.path("plain.npy"), &picture, &origin).unwrap();
    picture[[0, 9]] = outlier;
    io::write(dir.path("spoilt.npy"), &picture, &origin).unwrap();
    dir
}

#[test]
fn pictures_and_previews_keep_their_contrast() {
    for outlier in [65535.0, -9999.0, -1e30] {
        let dir = with_outlier(outlier);
        std::fs::write(dir.path("box.txt"), "0.25 0.25\n0.25 0.25").unwrap();
        std::fs::write(dir.path("slope.txt"), "1 2 3 -6\n4 5 6 -15").unwrap();
        for (command, white) in [
            ("denoise --method atrous -o", 65535.0),
            ("convolve --kernel box.txt -o", 65535.0),
            ("convolve --kernel slope.txt -o", 65535.0),
            ("superpixels --preview", 255.0),
            ("dwt --preview", 255.0),
            ("atrous --preview", 255.0),
        ] {
            let [plain, spoilt] = ["plain", "spoilt"].map(|name| {
                dir.run(0, &format!("{command} {name}.png {name}.npy"));
                dir.picture(&format!("{name}.png"))
            });
            let error = (plain - spoilt).abs().mean().unwrap() / white;
            assert!(error < 0.03, "{command} beside {outlier}: {error}");
        }
    }
}

#[test]
fn a_picture_from_a_coefficient_file_keeps_its_contrast() {
    let dir = with_outlier(65535.0);
    let [plain, spoilt] = ["plain", "spoilt"].map(|name| {
        dir.run(0, &format!("contourlet {name}.npy -o bands.npz"));
        dir.run(0, "reconstruct bands.npz -o back.png");
        dir.picture("back.png").slice_move(s![1.., ..])
    });
    assert!((plain - spoilt).abs().iter().all(|&error| error < 16.0));
}

#[test]
fn the_psnr_takes_its_peak_without_the_outlier() {
    let dir = with_outlier(f32::MIN);
    let [plain, spoilt] = ["plain", "spoilt"].map(|name| {
        let printed = dir.run(
            0,
            &format!("denoise {name}.npy --method atrous --sigma 9 --clean {name}.npy -o out.npy"),
        );
        assert!(printed.contains("in f32"), "{printed}");
        printed.split(' ').nth(1).unwrap().parse::<f64>().unwrap()
    });
    assert!((plain - spoilt).abs() < 0.02, "{plain} and {spoilt}");
}

#[test]
fn stars_are_not_clipped() {
    let (dir, mut random) = (TestDir::new(), fastrand::Rng::with_seed(1));
    let mut sky = Array2::from_shape_simple_fn((200, 200), || 100.0 + 30.0 * random.f32());
    (1..20).for_each(|star| sky[[10 * star, 7 * star]] = 100.0 + 200.0 * star as f32);
    io::write(dir.path("sky.npy"), &sky, &Origin::default()).unwrap();
    for method in ["lfad", "atrous", "contourlet", "nsct"] {
        dir.run(0, &format!("denoise sky.npy --method {method} -o clean.npy"));
        let clean = dir.picture("clean.npy");
        assert!(
            (1..20)
                .all(|star| (clean[[10 * star, 7 * star]] - 100.0 - 200.0 * star as f64).abs()
                    < 30.0)
        );
    }
    dir.run(0, "denoise sky.npy -o clean.png");
    let shown = dir.picture("clean.png");
    assert!(
        (2..20)
            .all(|star| shown[[10 * star, 7 * star]]
                > shown[[10 * star - 10, 7 * star - 7]] + 2000.0)
    );
}

#[test]
fn a_large_kernel_spreads_an_outlier_no_further_than_it_reaches() {
    let dir = with_outlier(-1e30);
    io::write(dir.path("box.npy"), &Array2::from_elem((33, 33), 1.0 / 1089.0), &Origin::default())
        .unwrap();
    let [plain, spoilt] = ["plain", "spoilt"].map(|name| {
        dir.run(0, &format!("convolve {name}.npy --kernel box.npy -o out.npy"));
        dir.picture("out.npy").slice_move(s![17.., ..])
    });
    assert!((plain - spoilt).abs().iter().all(|&error| error < 0.01));
}
