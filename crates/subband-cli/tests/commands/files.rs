//! Files of every kind, and limits and faults.

use std::path::Path;

use crate::desk::Desk;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../subband-io/tests");

fn with(fixtures: &[&str]) -> Desk {
    let desk = Desk::new();
    for fixture in fixtures.iter().map(Path::new) {
        let name = fixture.file_name().unwrap().to_str().unwrap();
        std::fs::copy(Path::new(FIXTURES).join(fixture), desk.path(name)).unwrap();
    }
    desk
}

#[test]
fn every_encoding_goes_through_one_batch() {
    let (desk, variants) = (Desk::new(), Path::new(FIXTURES).join("variants"));
    let output = desk.command("dwt --precision f64 -o bands").arg(&variants).output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));

    let table = std::fs::read(variants.join("expected.json")).unwrap();
    let table: serde_json::Map<_, _> = serde_json::from_slice(&table).unwrap();
    for (name, expected) in table {
        let line = printed.lines().find(|line| line.contains(&format!("/{name}"))).expect(&name);
        let Some(key) = expected["key"].as_str() else {
            assert!(line.starts_with("error: "), "{line}");
            continue;
        };
        let bands = line.split(" -> ").nth(1).and_then(|rest| rest.split(": ").next()).expect(line);
        assert!(
            desk.command("reconstruct -o back.npy").arg(bands).output().unwrap().status.success()
        );
        let right = subband::io::read(variants.join(format!("expected/{key}.npy"))).unwrap();
        let error = desk.picture("back.npy") - right.into_array::<f64>();
        assert!(
            error.iter().all(|error| error.abs() < expected["tolerance"].as_f64().unwrap() + 1e-9),
            "{name}"
        );
    }
}

#[test]
fn colour_frames_stay_colour_frames() {
    let desk = with(&["variants/rle_frames.dcm"]);
    desk.run(0, "denoise rle_frames.dcm -o clean/");
    let clean = subband::io::read(desk.path("clean/rle_frames.tif")).unwrap();
    assert_eq!(clean.origin().channels(), subband::io::Channels::RgbStack);
    for command in ["superpixels --count 20", "segment --regions 2", "edges --gray"] {
        desk.run(0, &format!("{command} rle_frames.dcm -o pages.npy"));
        assert_eq!(desk.picture("pages.npy").shape(), [2, 39, 47]);
    }
    assert!(desk.run(1, "edges rle_frames.dcm -o edges.png").contains("2 pages"));
}

#[test]
fn where_one_picture_is_needed_a_stack_gives_its_first_page() {
    let desk = with(&["variants/multipage.tif", "variants/gray8.png"]);
    assert!(desk.run(0, "fuse multipage.tif gray8.png -o same.png").contains("first page"));
    assert_eq!(desk.picture("same.png"), desk.picture("gray8.png"));
}

#[test]
fn the_commands_in_the_readme_run() {
    let readme = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../README.md");
    let (desk, readme) = (Desk::new(), std::fs::read_to_string(readme).unwrap());
    let starts = ["subband ", "cargo run --release -p subband-cli -- "];
    for command in
        readme.lines().filter_map(|line| starts.iter().find_map(|start| line.strip_prefix(start)))
    {
        desk.run(0, &command.replace("datasets/", ""));
    }
    assert!(desk.files("").contains(&"approximation.png".into()));
}

#[test]
fn matlab_files_go_both_ways() {
    let desk = with(&["stored/cells_by_octave.mat", "variants/thesis_input.npy"]);
    desk.run(0, "contourlet coffee.png -o coffee.mat");
    desk.run(0, "reconstruct coffee.mat -o back.png");
    assert_eq!(desk.picture("back.png"), desk.picture("coffee.png"));
    assert!(
        desk.run(1, "reconstruct coffee.mat --pyramid 5-3 -o back.png").contains("is 9-7, not 5-3")
    );

    assert!(desk.run(0, "reconstruct cells_by_octave.mat -o back.npy").contains("not named"));
    desk.run(0, "reconstruct cells_by_octave.mat --pyramid 5-3 --directional 9-7 -o back.npy");
    assert!(
        (desk.picture("back.npy") - desk.picture("thesis_input.npy"))
            .iter()
            .all(|error| error.abs() < 1e-9)
    );
}

#[test]
fn limits_refuse_and_can_be_changed() {
    let desk = Desk::new();
    assert!(
        desk.run(1, "dwt camera.png --max-pixels 1000 -o a.npz")
            .contains("the limit is 1000 pixels")
    );
    assert!(desk.run(2, "dfb camera.png --depth 7 -o a.npz").contains("max-depth"));
    assert!(desk.run(2, "dfb camera.png --max-depth 99 -o a.npz").contains("1..=8"));
    desk.run(0, "dfb camera.png --depth 7 --max-depth 7 -o a.npz");
    assert!(desk.run(1, "reconstruct a.npz -o a.png").contains("max-depth"));
    desk.run(0, "--max-depth 7 reconstruct a.npz -o a.png");
    assert_eq!(desk.picture("a.png"), desk.picture("camera.png"));
}

/// What the command prints as it ends with `status`, after the shell has set `limit`.
#[cfg(target_os = "linux")]
fn limited(desk: &Desk, status: i32, limit: &str, arguments: &str) -> String {
    let script =
        format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" {arguments} --device cpu --threads 2");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_subband")]).current_dir(desk.path(""));
    let output = shell.output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments}: {printed}");
    printed
}

#[test]
#[cfg(target_os = "linux")]
fn what_is_too_large_is_refused_within_a_gibibyte() {
    let desk = with(&["variants/bad_huge_header.png", "variants/bad_huge_header.pgm"]);
    for (arguments, cause) in [
        ("dwt bad_huge_header.png", "too large"),
        ("dwt bad_huge_header.png --max-pixels 1000000000000", "too large"),
        ("dwt bad_huge_header.pgm", "too large"),
        ("nsct coffee.png --depths 6,6,6,6,6,6,6,6", "memory"),
        ("pyramid coffee.png --scales 16", "fewer scales"),
    ] {
        let printed = limited(&desk, 1, "-v 1048576", &format!("{arguments} -o a.npz"));
        assert!(printed.contains(cause), "{printed}");
    }
}

#[cfg(target_os = "linux")]
fn with_black(rows: usize, cols: usize) -> Desk {
    let (desk, header) = (Desk::new(), format!("P5 {cols} {rows} 255\n"));
    std::fs::write(desk.path("black.pgm"), [header.as_bytes(), &vec![0; rows * cols]].concat())
        .unwrap();
    desk
}

/// In one piece it needs over 2 GiB, and its thinnest strip over 256 MiB.
#[test]
#[cfg(target_os = "linux")]
fn a_wide_picture_is_segmented_in_strips_unasked() {
    let desk = with_black(1400, 4000);
    limited(&desk, 0, "-v 2097152", "segment black.pgm --regions 2 -o labels.npy");
    assert_eq!(desk.picture("labels.npy").shape(), [1400, 4000]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_preview_that_does_not_fit_is_an_error() {
    let desk = with_black(7000, 7000);
    let printed = limited(&desk, 1, "-v 1048576", "dwt black.pgm --preview bands.png");
    assert!(printed.contains("memory") && !desk.path("bands.png").exists(), "{printed}");
}

/// A limit on a file's size fails a write as a full disk does.
#[test]
#[cfg(target_os = "linux")]
fn a_write_that_runs_out_of_room_leaves_the_old_file() {
    let desk = Desk::new();
    for (command, name) in
        [("dwt", "a.npz"), ("dwt", "a.mat"), ("denoise", "a.png"), ("edges", "a.tif")]
    {
        std::fs::write(desk.path(name), "old").unwrap();
        assert!(
            limited(&desk, 1, "-f 20", &format!("{command} camera.png -o {name}")).contains(name)
        );
        assert_eq!(std::fs::read(desk.path(name)).unwrap(), b"old");
    }
    assert_eq!(desk.files("").len(), 6);
}
