use subband::{Band, Contourlet, DType, Layout};

use crate::dir::TestDir;

#[test]
fn a_photograph_comes_back_exactly_from_each_transform() {
    let dir = TestDir::new();
    for command in [
        "contourlet",
        "contourlet --depths 5,0,2 --pyramid Burt --directional cd --boundary periodic",
        "pyramid --scales 5",
        "dfb --depth 6",
        "dwt",
        "dwt --wavelet sym5 --mode antireflect --levels 4 --scaling half-sum",
        "dwt --reversible --levels 10",
        "swt --wavelet cdf9/7 --mode symmetric --levels 2",
        "atrous --levels 5",
    ] {
        dir.run(0, &format!("{command} coffee.png -o c.npz"));
        dir.run(0, "reconstruct c.npz -o back.png");
        assert_eq!(dir.picture("back.png"), dir.picture("coffee.png"), "{command}");
    }
}

#[test]
fn options_reach_the_file() {
    let dir = TestDir::new();
    dir.run(0, "contourlet coffee.png --gray --nlevs 0,2,3 --precision f64 --threads 2 --device cpu -o c.npz");
    let file = dir.coefficients("c.npz");
    assert_eq!(
        (file.layout(), file.precision()),
        (&Layout::new(Contourlet::new([3, 2, 0]), (400, 600)).unwrap(), DType::F64)
    );

    // An f64 image stays in f64 unasked.
    dir.run(0, "reconstruct c.npz -o gray.npy");
    assert!(dir.run(0, "dfb gray.npy -o d.npz").contains("in f64"));
    assert!(
        dir.run(0, "reconstruct d.npz --range -10,300 -o d.png")
            .contains("shows -10.0 as black and 300.0 as white")
    );
}

#[test]
fn keeping_more_coefficients_comes_closer() {
    let dir = TestDir::new();
    dir.run(0, "contourlet camera.png -o c.npz");
    let errors = [0, 5000, 40000].map(|count| {
        dir.run(0, &format!("reconstruct c.npz --keep {count} -o kept.tif"));
        (dir.picture("kept.tif") - dir.picture("camera.png")).pow2().mean().unwrap().sqrt()
    });
    assert!(
        errors[0] > 140.0 && errors[1] < 20.0 && errors[2] < errors[1] / 2.0 && errors[2] > 1.0,
        "{errors:?}"
    );
}

#[test]
fn the_preview_has_the_lowpass_at_top_left() {
    let dir = TestDir::new();
    dir.run(0, "contourlet camera.png -o c.npz --preview bands.png");
    let lowpass = dir
        .coefficients("c.npz")
        .load::<f64>(&subband::Cpu::new().open().unwrap())
        .unwrap()
        .band(Band::Lowpass)
        .unwrap();
    let (least, greatest) = lowpass.fold((f64::MAX, f64::MIN), |(a, b), &x| (a.min(x), b.max(x)));
    let mosaic = dir.picture("bands.png");
    assert!(
        lowpass
            .indexed_iter()
            .all(|(at, x)| (mosaic[at] - 255.0 * (x - least) / (greatest - least)).abs() < 0.51)
    );
    assert!(mosaic.shape()[0] >= 512 && mosaic.shape()[1] >= 768);
}

#[test]
fn a_batch_goes_on_after_a_bad_file() {
    let dir = TestDir::new();
    std::fs::write(dir.path("broken.png"), "not an image").unwrap();
    let printed = dir.run(1, "pyramid . -o bands");
    assert!(
        printed.contains("broken.png: its format is unknown")
            && printed.contains("1 of 3 files failed"),
        "{printed}"
    );
    dir.run(0, "reconstruct bands -o back");
    assert_eq!(dir.files("back"), ["camera.png", "coffee.png"]);
    assert_eq!(dir.picture("back/camera.png"), dir.picture("camera.png"));
}

#[test]
fn mistakes_are_explained_and_write_nothing() {
    let dir = TestDir::new();
    for (status, arguments, cause) in [
        (
            2,
            "contourlet camera.png -o c.npz --directional db4",
            "choose from pkva, pkva8, pkva6, 9-7, 5-3, haar",
        ),
        (
            2,
            "contourlet camera.png -o c.npz --depths 4,40",
            "depth 40 is out of range: choose 0 to 6",
        ),
        (2, "contourlet camera.png -o c.npz --depths 2 --nlevs 2", "cannot be used with"),
        (2, "contourlet camera.png -o c.png", "must end in .npz"),
        (2, "contourlet camera.png coffee.png -o c.npz", "a batch needs a folder"),
        (2, "contourlet camera.png -o c.npz --device gpu", "choose from auto, cpu"),
        (2, "reconstruct c.npz -o back.gif", "must end in .png, .jpg, .tif, .nii, .nii.gz"),
        (1, "pyramid camera.png -o c.npz --scales 15", "would pad"),
        (2, "contourlet camera.png -o c.npz --depths 4 3", "takes commas"),
        (1, "dfb camera.png -o c.npz --preview nowhere/p.png", "no folder nowhere"),
        (1, "dfb missing.png -o c.npz", "missing.png"),
        (1, "dfb camera.png -o nowhere/c.npz", "no folder nowhere"),
        (1, "dfb camera.png --preview camera.png", "it is an input"),
        (1, "dfb camera.png -o c.npz --device cuda:99", ""),
        (2, "dwt camera.png -o c.npz --wavelet db99", "choose from haar, db1"),
        (2, "dwt camera.png -o c.npz --levels 0", "choose 1 to 16"),
        (2, "dwt camera.png -o c.npz --taps camera.png", "not a number"),
        (2, "dwt camera.png -o c.npz --reversible --wavelet db2", "cannot be used with"),
        (2, "dwt coffee.png -o c.npz --reversible --gray", "cannot be used with"),
        (2, "swt camera.png -o c.npz --mode zero", "choose from periodic, symmetric"),
        (2, "edges camera.png -o e.png --low 9 --high 3", "is above the high one"),
        (2, "edges camera.png --points e.png", "must end in .csv"),
        (2, "denoise camera.png -o d.png --sigma -1", "sigma must be finite and not negative"),
        (1, "denoise camera.png -o d.png --clean coffee.png", "that of --clean is [3, 400, 600]"),
        (1, "denoise camera.png -o coffee.png --clean coffee.png", "it is an input"),
        (2, "stream denoise --size 0x4", "a width and a height above 0"),
        (1, "stream denoise --size 99999999x4 --device cpu", "too large"),
        (1, "reconstruct camera.png -o back.png", "not an .npz"),
    ] {
        let printed = dir.run(status, arguments);
        assert!(printed.contains(cause), "{arguments}: {printed}");
        assert_eq!(dir.files("."), ["camera.png", "coffee.png"], "{arguments}");
    }
}

#[test]
fn devices_explains_each_backend_and_auto() {
    let dir = TestDir::new();
    let listing: serde_json::Value = serde_json::from_str(&dir.run(0, "devices --json")).unwrap();
    let devices = listing["devices"].as_array().unwrap();
    for backend in ["cuda", "wgpu", "cpu"] {
        let device = devices.iter().find(|device| device["backend"] == backend).unwrap();
        if let Some(reason) = device["reason"].as_str().filter(|_| backend == "cuda") {
            assert!(dir.run(1, "dfb camera.png -o c.npz --device cuda").contains(reason));
        }
        assert!(device[if device["available"] == true { "name" } else { "reason" }].is_string());
    }
    let chosen = devices.iter().find(|device| device["id"] == listing["auto"]["id"]).unwrap();
    assert_eq!(chosen["software"], false);
    assert!(
        dir.run(0, "devices").contains(&format!("auto takes {}", chosen["id"].as_str().unwrap()))
    );
}

#[test]
fn your_own_taps_are_used_and_stored() {
    let dir = TestDir::new();
    let db2: subband::Wavelet = "db2".parse().unwrap();
    let line = format!("{:?}", db2.filters()[0]);
    std::fs::write(dir.path("taps.txt"), format!("# db2\n{}\n", line.trim_matches(['[', ']'])))
        .unwrap();
    let band = |options: &str| {
        dir.run(0, &format!("dwt camera.png {options} -o c.npz"));
        let cpu = subband::Cpu::new().open().unwrap();
        dir.coefficients("c.npz").load::<f32>(&cpu).unwrap().band(Band::Detail(1, 2)).unwrap()
    };
    assert_eq!(band("--wavelet db2"), band("--taps taps.txt"));
    std::fs::write(dir.path("taps.txt"), "1 2 3").unwrap();
    dir.run(0, "reconstruct c.npz -o back.png");
    assert_eq!(dir.picture("back.png"), dir.picture("camera.png"));
    assert!(dir.run(0, "dwt camera.png --taps taps.txt -o c.npz").contains("do not invert"));
}

#[test]
fn a_memory_limit_gives_the_same_picture_in_strips_or_says_what_is_needed() {
    let dir = TestDir::new();
    let limit = "--memory-limit 800KiB";
    assert!(dir.run(0, &format!("swt coffee.png --levels 2 -o c.npz {limit}")).contains(" strips"));
    assert!(dir.run(0, &format!("reconstruct c.npz -o back.png {limit}")).contains(" strips"));
    assert_eq!(dir.picture("back.png"), dir.picture("coffee.png"));
    for (job, cause) in [
        ("contourlet camera.png --boundary toolbox -o c.npz", "which the periodic one does not"),
        ("denoise camera.png -o d.png", "even in strips"),
        ("atrous camera.png -o c.npz", "even in strips"),
    ] {
        let printed = dir.run(1, &format!("{job} --memory-limit 50KiB"));
        assert!(printed.contains("the limit is 50 KiB") && printed.contains(cause), "{printed}");
    }
}

#[test]
fn dense_fan_filters_give_the_coefficients_of_lifting() {
    let dir = TestDir::new();
    let short = "contourlet coffee.png --gray --depths 3,2 --pyramid 5-3 --directional 9-7";
    dir.run(0, &format!("{short} -o lifting.npz"));
    dir.run(0, "reconstruct lifting.npz --keep 5000 -o lifting.npy");
    for method in ["direct", "fft"] {
        dir.run(0, &format!("{short} --method {method} -o dense.npz"));
        dir.run(0, "reconstruct dense.npz --keep 5000 -o dense.npy");
        let error = dir.picture("dense.npy") - dir.picture("lifting.npy");
        assert!(error.iter().all(|error| error.abs() < 5e-3), "{method}");
    }
    assert!(dir.run(2, "contourlet camera.png --method fft -o x.npz").contains("9-7 or 5-3"));
}
