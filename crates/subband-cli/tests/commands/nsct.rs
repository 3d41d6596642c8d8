use subband::io::{self, Channels, Origin, SampleType};
use subband::ndarray::{Array2, ArrayD, Axis, s, stack};

use crate::dir::TestDir;

fn psnr(found: &ArrayD<f64>, clean: &ArrayD<f64>) -> f64 {
    10.0 * (255.0 * 255.0 / (found - clean).pow2().mean().unwrap()).log10()
}

fn store(dir: &TestDir, name: &str, picture: &ArrayD<f64>) {
    let channels = if picture.ndim() == 3 { Channels::Rgb } else { Channels::Gray };
    io::write(
        dir.path(name),
        &picture.mapv(|x| x as f32),
        &Origin::new(SampleType::Uint8, channels),
    )
    .unwrap();
}

#[test]
fn an_odd_picture_comes_back_from_its_bands() {
    let dir = TestDir::new();
    let picture = dir.picture("coffee.png").slice(s![.., ..37, ..51]).into_dyn().to_owned();
    store(&dir, "small.png", &picture);
    assert!(
        dir.run(0, "nsct small.png --nlevs 0,4 --tree wedge -o n.npz --preview n.png")
            .contains("18 bands")
    );
    dir.run(0, "reconstruct n.npz -o back.png");
    assert_eq!(dir.picture("back.png"), picture);
    assert!(dir.run(2, "nsct small.png --depths 7 -o n.npz").contains("depth 7 is out of range"));
}

#[test]
fn two_half_blurred_copies_fuse_to_the_original() {
    let dir = TestDir::new();
    let bell = |n: usize| {
        (-(n as f64 - 12.0).powi(2) / 18.0).exp()
            / (0..25).map(|n| (-(f64::from(n) - 12.0).powi(2) / 18.0).exp()).sum::<f64>()
    };
    store(
        &dir,
        "bell.npy",
        &Array2::from_shape_fn((25, 25), |(r, c)| bell(r) * bell(c)).into_dyn(),
    );
    dir.run(0, "convolve camera.png --kernel bell.npy --boundary symmetric -o blurred.png");
    let (sharp, blurred) = (dir.picture("camera.png"), dir.picture("blurred.png"));
    for (name, half) in [("left.png", 0..256), ("right.png", 256..512)] {
        let mut copy = sharp.clone();
        copy.slice_mut(s![.., half.clone()]).assign(&blurred.slice(s![.., half]));
        store(&dir, name, &copy);
    }
    for (method, least) in [("nsct", 44.0), ("swt", 44.0), ("contourlet", 40.0)] {
        let printed =
            dir.run(0, &format!("fuse left.png right.png --method {method} --scores -o fused.png"));
        assert!(
            psnr(&dir.picture("fused.png"), &sharp) > least && printed.contains("Q^AB/F 0.7"),
            "{printed}"
        );
    }
    assert!(
        dir.run(1, "fuse left.png coffee.png -o x.png")
            .contains("coffee.png: its size is [400, 600]")
    );
    assert!(dir.run(1, "fuse left.png -o x.png").contains("2 to 64 images"));
    assert!(dir.run(1, "fuse left.png right.png -o right.png").contains("will not be overwritten"));
}

#[test]
fn unlike_scales_count_alike_and_colour_is_kept() {
    let dir = TestDir::new();
    let colour = dir.picture("coffee.png").slice(s![.., 100..160, 200..270]).into_dyn().to_owned();
    let gray = dir.picture("camera.png").slice(s![100..160, 200..270]).into_dyn().to_owned();
    store(&dir, "pet.npy", &colour);
    store(&dir, "mri.npy", &(&gray * 16.0));
    store(&dir, "ct.npy", &(&gray * 900.0 - 70000.0));
    dir.run(0, "fuse pet.npy mri.npy --depths 1,0 -o one.npy");
    dir.run(0, "fuse pet.npy ct.npy --depths 1,0 -o other.npy");
    let fused = dir.picture("one.npy");
    assert!((dir.picture("other.npy") - &fused).iter().all(|error| error.abs() < 1e-2));
    let tints = |picture: &ArrayD<f64>| {
        picture - &stack(Axis(0), &[1; 3].map(|green| picture.index_axis(Axis(0), green))).unwrap()
    };
    assert!((tints(&fused) - tints(&colour)).iter().all(|error| error.abs() < 1e-3));

    dir.run(0, "fuse ct.npy ct.npy --depths 1,0 -o same.npy");
    assert!(
        (dir.picture("same.npy") - dir.picture("ct.npy")).iter().all(|error| error.abs() < 0.5)
    );
}

#[test]
fn a_flat_picture_fused_with_itself_scores_as_itself() {
    let dir = TestDir::new();
    store(&dir, "flat.npy", &ArrayD::from_elem(vec![40, 50], 1000.0));
    let printed = dir.run(0, "fuse flat.npy flat.npy --precision f32 --scores -o same.npy");
    assert!(printed.contains("SSIM 1.0000") && printed.contains("entropy 0.0000"), "{printed}");
}

#[test]
fn negative_counts_get_a_note() {
    let dir = TestDir::new();
    for (least, noise, noted) in
        [(-1.0, "poisson", true), (0.0, "poisson", false), (-1.0, "gaussian", false)]
    {
        let counts = ArrayD::from_shape_fn(vec![40, 50], |at| least + at[1] as f64);
        store(&dir, "counts.npy", &counts);
        let printed = dir.run(0, &format!("denoise counts.npy --noise {noise} -o a.npy"));
        assert_eq!(printed.contains("negative samples"), noted, "{printed}");
    }
}

#[test]
fn each_kind_of_noise_is_best_removed_as_what_it_is() {
    let (dir, mut random) = (TestDir::new(), fastrand::Rng::with_seed(0));
    let clean = dir.picture("camera.png").slice(s![..256;2, 100..356;2]).into_dyn().to_owned();
    let mut wait = || -(1.0 - random.f64()).ln();
    let speckled = clean.mapv(|x| x * (0..4).map(|_| wait()).sum::<f64>() / 4.0);
    let counted = clean.mapv(|x| {
        16.0 * (0..)
            .scan(0.0, |time, _| {
                *time += wait();
                (*time < x / 16.0).then_some(())
            })
            .count() as f64
    });
    for (noise, noisy) in [("speckle", speckled), ("poisson", counted)] {
        store(&dir, "noisy.npy", &noisy);
        for method in ["lfad", "atrous", "contourlet", "nsct"] {
            let [own, plain] = [noise, "gaussian"].map(|noise| {
                dir.run(
                    0,
                    &format!("denoise noisy.npy --method {method} --noise {noise} -o out.npy"),
                );
                dir.picture("out.npy")
            });
            assert!(psnr(&own, &clean) > psnr(&plain, &clean) + 0.3, "{method} of {noise}");
            assert!((own.sum() / clean.sum() - 1.0).abs() < 0.01, "{method} of {noise}");
        }
    }
}
