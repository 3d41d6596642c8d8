//! Too little memory or disk.
#![cfg(target_os = "linux")]

use subband::ndarray::Array2;

use crate::dir::TestDir;
use crate::files::with;

/// What the command prints as it ends with `status`, after the shell has set `limit`.
fn limited(dir: &TestDir, status: i32, limit: &str, arguments: &str) -> String {
    let script =
        format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" {arguments} --device cpu --threads 2");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_subband")]).current_dir(dir.path(""));
    let output = shell.output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments}: {printed}");
    printed
}

#[test]
fn what_is_too_large_is_refused_within_a_gibibyte() {
    let dir = with(&["variants/bad_huge_header.png", "variants/bad_huge_header.pgm"]);
    for (arguments, cause) in [
        ("dwt bad_huge_header.png", "too large"),
        ("dwt bad_huge_header.png --max-pixels 1000000000000", "too large"),
        ("dwt bad_huge_header.pgm", "too large"),
        ("nsct coffee.png --depths 6,6,6,6,6,6,6,6 --precision f64", "memory"),
        ("pyramid coffee.png --scales 16", "fewer scales"),
    ] {
        let printed = limited(&dir, 1, "-v 1048576", &format!("{arguments} -o a.npz"));
        assert!(printed.contains(cause), "{printed}");
    }
}

fn with_black(rows: usize, cols: usize) -> TestDir {
    let (dir, header) = (TestDir::new(), format!("P5 {cols} {rows} 255\n"));
    std::fs::write(dir.path("black.pgm"), [header.as_bytes(), &vec![0; rows * cols]].concat())
        .unwrap();
    dir
}

/// In one piece it needs over 2 GiB, and its thinnest strip over 256 MiB.
#[test]
fn a_wide_picture_is_segmented_in_strips_unasked() {
    let dir = with_black(1400, 4000);
    limited(&dir, 0, "-v 2097152", "segment black.pgm --regions 2 -o labels.npy");
    assert_eq!(dir.picture("labels.npy").shape(), [1400, 4000]);
}

#[test]
fn a_preview_that_does_not_fit_is_an_error() {
    let dir = with_black(7000, 7000);
    let printed = limited(&dir, 1, "-v 1048576", "dwt black.pgm --preview bands.png");
    assert!(printed.contains("memory") && !dir.path("bands.png").exists(), "{printed}");
}

/// The image fits once, as it is read, but not a second time.
#[test]
fn a_conversion_that_does_not_fit_goes_by_rows_or_is_an_error() {
    let dir = with_black(7000, 7000);
    dir.run(0, "dwt black.pgm --reversible --levels 1 -o whole.npz");
    dir.run(0, "reconstruct whole.npz -o black.jpg");
    let jpeg = std::fs::read(dir.path("black.jpg")).unwrap();
    let quarter_turn =
        b"\xFF\xE1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    std::fs::write(dir.path("turned.jpg"), [&jpeg[..2], quarter_turn, &jpeg[2..]].concat())
        .unwrap();
    for arguments in ["--precision f64", "--reversible"] {
        let printed = limited(&dir, 0, "-d 380000", &format!("dwt black.pgm {arguments} -o a.npz"));
        assert!(printed.contains("strips"), "{printed}");
    }
    let printed = limited(&dir, 1, "-d 380000", "dwt turned.jpg -o a.npz");
    assert!(printed.contains("memory") && printed.matches("turned.jpg").count() == 1, "{printed}");
}

/// The image is 256 MiB as floats, and the limit also covers the program and its threads.
#[test]
fn files_larger_than_the_memory_go_through_unasked() {
    let (dir, dims) = (TestDir::new(), (65536, 1024));
    let ramp = Array2::from_shape_fn(dims, |(r, c)| ((r / 7 + c * c) % 251) as f32);
    subband::io::write(dir.path("big.tif"), &ramp, &Default::default()).unwrap();
    for arguments in [
        "dwt big.tif -o big.npz",
        "reconstruct big.npz -o back.npy",
        "denoise back.npy --method atrous --levels 1 -o clean.tif",
    ] {
        assert!(limited(&dir, 0, "-d 200000", arguments).contains("strips"));
    }
    let back = subband::io::read_gray::<f32>(dir.path("back.npy")).unwrap();
    assert!((back - ramp).iter().all(|error| error.abs() < 1e-3));
}

#[test]
fn work_on_the_host_that_does_not_fit_is_an_error() {
    for (side, limit, arguments) in [
        (7000, "-d 380000", "gabor black.pgm --descriptor a.csv"),
        (1000, "-d 380000", "convolve black.pgm --kernel black.pgm --mode full -o a.npy"),
    ] {
        let printed = limited(&with_black(side, side), 1, limit, arguments);
        assert!(printed.contains("memory"), "{printed}");
    }
}

/// Its 768 MiB of bytes fit, but not the decoder's own copy.
#[test]
fn a_header_too_large_for_its_decoder_is_an_error() {
    let (dir, header) = (TestDir::new(), b"RIFF\x34\0\0\0WEBPVP8L\x28\0\0\0\x2F\xFE\xBF\xFF\x0F");
    std::fs::write(dir.path("huge.webp"), [&header[..], &[0; 35]].concat()).unwrap();
    assert!(limited(&dir, 1, "-v 1048576", "dwt huge.webp -o a.npz").contains("memory"));
}

/// A limit on a file's size fails a write as a full disk does.
#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file() {
    let dir = TestDir::new();
    for (command, name) in
        [("dwt", "a.npz"), ("dwt", "a.mat"), ("denoise", "a.png"), ("edges", "a.tif")]
    {
        std::fs::write(dir.path(name), "old").unwrap();
        assert!(
            limited(&dir, 1, "-f 20", &format!("{command} camera.png -o {name}")).contains(name)
        );
        assert_eq!(std::fs::read(dir.path(name)).unwrap(), b"old");
    }
    assert_eq!(dir.files("").len(), 6);
}
