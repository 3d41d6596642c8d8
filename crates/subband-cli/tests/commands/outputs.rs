//! What a command may replace, and what it calls its results.

use std::fs;

use subband::io::{self, Origin};
use subband::ndarray::Array2;
use subband::{Boundary, Contourlet, DirectionalBank, Layout, Nsct, NsctTree};

use crate::dir::TestDir;

/// A dir whose folder `album` holds a small image under each of `names`.
fn album(names: &[&str]) -> TestDir {
    let dir = TestDir::new();
    fs::create_dir(dir.path("album")).unwrap();
    let picture = Array2::from_shape_fn((24, 40), |(r, c)| (r * c % 251) as f32);
    io::write(dir.path("small.png"), &picture, &Origin::default()).unwrap();
    for name in names {
        fs::copy(dir.path("small.png"), dir.path(&format!("album/{name}"))).unwrap();
    }
    dir
}

#[test]
fn a_batch_spares_the_original_photographs() {
    let dir = album(&["a.png", "b.png"]);
    dir.run(0, "dwt album/ -o album/");
    for inputs in ["album/", "album/a.npz"] {
        let printed = dir.run(1, &format!("reconstruct {inputs} --keep 30 -o album/"));
        assert!(
            printed.contains("a.png: subband did not write") && printed.contains("--overwrite")
        );
    }
    assert_eq!(
        fs::read(dir.path("album/a.png")).unwrap(),
        fs::read(dir.path("small.png")).unwrap()
    );
    dir.run(0, "reconstruct album/ --keep 30 -o album/ --overwrite");
    assert_ne!(dir.picture("album/a.png"), dir.picture("small.png"));
}

#[test]
fn a_batch_replaces_its_own_files_of_every_format_and_no_others() {
    let dir = album(&["a.png", "b.png"]);
    for (command, written) in [
        ("dwt album -o out", "a.npz"),
        ("denoise album -o out", "a.png"),
        ("superpixels album -o out", "a.tif"),
        ("gabor album -o out", "a.npy"),
        ("edges album --points out", "a.csv"),
    ] {
        let path = dir.path(&format!("out/{written}"));
        dir.run(0, command);
        dir.run(0, &format!("{command} --precision f64"));
        fs::write(&path, "someone's own work").unwrap();
        assert!(dir.run(1, command).contains("1 of 2 files failed"));
        assert_eq!(fs::read(&path).unwrap(), b"someone's own work");
    }
    assert_eq!(dir.files("out").len(), 10);
}

#[test]
fn a_derivative_keeps_its_sign_where_a_blur_keeps_its_depth() {
    let dir = album(&["a.png"]);
    for (taps, folder, name) in [("1 0 -1", "slopes", "a.tif"), ("0.5 0.5", "blurred", "a.png")] {
        fs::write(dir.path("k.txt"), taps).unwrap();
        dir.run(0, &format!("convolve album --kernel k.txt -o {folder}"));
        assert_eq!(dir.files(folder), [name]);
    }
    fs::write(dir.path("k.txt"), "1 0 -1").unwrap();
    dir.run(0, "convolve small.png --kernel k.txt -o slopes.png");
    let exact = dir.picture("slopes/a.tif");
    let [low, high] = [f64::min, f64::max].map(|pick| exact.iter().copied().reduce(pick).unwrap());
    let shown = dir.picture("slopes.png") / 65535.0 * (high - low) + low;
    assert!(low < -100.0 && (shown - exact).abs().iter().all(|&error| error < 0.01));
}

#[test]
fn a_batch_that_writes_beside_its_inputs_can_be_run_again() {
    let dir = album(&["a.png", "b.png"]);
    for _ in 0..3 {
        dir.run(0, "superpixels album -o album");
    }
    assert_eq!(dir.files("album"), ["a.png", "a.tif", "b.png", "b.tif"]);
}

#[test]
fn a_read_only_output_is_refused() {
    let dir = album(&["a.png"]);
    let path = dir.path("album/a.png");
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert!(dir.run(1, "edges small.png -o album/a.png --overwrite").contains("read-only"));
    let refusal = io::write(&path, &Array2::<f32>::ones((2, 2)), &Origin::default()).unwrap_err();
    assert!(refusal.to_string().contains("read-only"));
    assert_eq!(dir.picture("album/a.png"), dir.picture("small.png"));
}

#[cfg(unix)]
#[test]
fn one_file_under_two_names_is_refused() {
    let dir = album(&["old.png"]);
    std::os::unix::fs::symlink("l.png", dir.path("link.png")).unwrap();
    fs::hard_link(dir.path("album/old.png"), dir.path("twin.png")).unwrap();
    for names in [
        "l.png --preview ./album/../l.png",
        "l.png --preview link.png",
        "twin.png --preview album/old.png",
    ] {
        assert!(dir.run(1, &format!("superpixels small.png -o {names}")).contains("the same file"));
    }
    assert!(!dir.path("l.png").exists());
}

#[test]
fn names_with_dots_stay_whole_and_subfolders_are_mentioned() {
    let dir = album(&["1.2.840.5.17", "1.2.841.5.18"]);
    fs::create_dir(dir.path("album/more")).unwrap();
    assert!(dir.run(0, "dwt album -o bands").contains("1 subfolder"));
    dir.run(0, "reconstruct bands -o back");
    assert_eq!(dir.files("back"), ["1.2.840.5.17.png", "1.2.841.5.18.png"]);
}

#[test]
fn only_matlab_gets_the_toolboxes_variants_unasked() {
    let (dir, size) = (album(&[]), (24, 40));
    let contourlet = |boundary| Layout::new(Contourlet::default().with_boundary(boundary), size);
    let bank = |boundary| Layout::new(DirectionalBank::new(3).with_boundary(boundary), size);
    let nsct = |tree| Layout::new(Nsct::default().with_tree(tree), size);
    for (command, name, layout) in [
        ("contourlet", "a.npz", contourlet(Boundary::Periodic)),
        ("contourlet", "a.mat", contourlet(Boundary::Toolbox)),
        ("contourlet --boundary periodic", "a.mat", contourlet(Boundary::Periodic)),
        ("dfb", "a.npz", bank(Boundary::Periodic)),
        ("dfb", "a.MAT", bank(Boundary::Toolbox)),
        ("nsct", "a.npz", nsct(NsctTree::Wedge)),
        ("nsct", "a.mat", nsct(NsctTree::Toolbox)),
    ] {
        dir.run(0, &format!("{command} small.png -o {name}"));
        assert_eq!(dir.coefficients(name).layout(), &layout.unwrap());
    }
}

#[cfg(unix)]
#[test]
fn a_signal_still_ends_the_process_as_that_signal() {
    use std::io::{Read, Write};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    let dir = TestDir::new();
    let mut child = dir
        .command("stream edges --size 4x4")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // Once a frame has come back, the command is at work. Its input stays open, so only the signal can end it.
    let mut input = child.stdin.take().unwrap();
    input.write_all(&[0; 16]).unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 16]).unwrap();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -TERM {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

#[test]
fn a_job_that_ends_on_the_cpu_prints_nothing_of_mesa() {
    let dir = TestDir::new();
    let mut command = dir.command("denoise camera.png coffee.png --method nsct --depths 0 -o out");
    let output = command.env_remove("XDG_RUNTIME_DIR").output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && printed.lines().count() == 2, "{printed}");
}
