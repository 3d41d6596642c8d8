//! The binary under Open MPI's `mpirun`, on this machine alone.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use subband::io::{self, Channels, CoefficientFile, Origin, SampleType};
use subband::ndarray::{Array2, Array3, ArrayD};
use subband::{Cpu, Plan};

struct TestDir(tempfile::TempDir);

impl TestDir {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, ranks: usize, arguments: &str) -> Command {
        let mut command = Command::new("mpirun");
        command.args([
            "--allow-run-as-root",
            "--oversubscribe",
            "--timeout",
            "300",
            "-n",
            &ranks.to_string(),
        ]);
        command.args(["--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader"]);
        command
            .arg(env!("CARGO_BIN_EXE_subband-mpi"))
            .args(arguments.split(' '))
            .current_dir(self.0.path());
        command
    }

    fn run(&self, ranks: usize, status: i32, arguments: &str) -> String {
        let output =
            self.command(ranks, arguments).output().expect("these tests need Open MPI's mpirun");
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {printed}");
        printed
    }

    /// Random levels: gray for one plane, colour for three, and otherwise pages.
    fn draw(&self, name: &str, shape: (usize, usize, usize)) {
        let mut random = fastrand::Rng::with_seed(0);
        let planes = Array3::from_shape_simple_fn(shape, || f32::from(random.u8(..))).into_dyn();
        let channels = if shape.0 == 3 { Channels::Rgb } else { Channels::Stack };
        let picture = if shape.0 == 1 {
            planes.index_axis_move(subband::ndarray::Axis(0), 0)
        } else {
            planes
        };
        io::write(self.path(name), &picture, &Origin::new(SampleType::Uint8, channels)).unwrap();
    }

    fn files(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }
}

fn assert_near(found: ArrayD<f32>, expected: &ArrayD<f32>, tolerance: f32, what: &str) {
    assert_eq!(found.shape(), expected.shape(), "{what}");
    assert!(found.mapv(f32::is_nan) == expected.mapv(f32::is_nan), "{what}");
    assert!(!(found - expected).iter().any(|error| error.abs() > tolerance), "{what}");
}

#[test]
fn any_number_of_ranks_gives_the_coefficients_of_one_process_and_the_picture_back() {
    let (dir, cpu) = (TestDir::new(), Cpu::new().open().unwrap());
    for (ranks, name, shape, transform, parts) in [
        (1, "a.npy", (1, 300, 9), "dwt", 1),
        (2, "b.tif", (1, 301, 33), "dwt", 2),
        (4, "c.png", (1, 2, 3), "dwt", 1),
        (3, "d.npy", (1, 1001, 17), "dwt --wavelet db4 --mode periodization", 3),
        (4, "e.npy", (3, 703, 10), "swt --wavelet bior2.2 --levels 2", 12),
        (3, "v.npy", (301, 6, 7), "dwt --dims 3 --wavelet db2 --levels 2", 3),
        (2, "w.tif", (200, 5, 6), "swt --dims 3 --levels 1", 2),
        (2, "f.npy", (3, 400, 10), "atrous --gray", 2),
        (3, "g.npy", (2, 999, 21), "pyramid --scales 2 --memory-limit 200KiB", 6),
        (4, "h.npy", (1, 3001, 16), "contourlet --depths 2,1", 4),
        (2, "i.npy", (1, 900, 16), "contourlet --depths 2 --directional 9-7 --method direct", 2),
        (3, "j.png", (3, 64, 64), "contourlet --boundary toolbox", 3),
    ] {
        dir.draw(name, shape);
        let printed = dir.run(ranks, 0, &format!("{transform} {name} -o bands.npz"));
        assert!(
            printed.contains(&format!("as {parts} part")) && printed.lines().count() == 1,
            "{printed}"
        );
        let picture = io::read(dir.path(name)).unwrap();
        let picture = if transform.contains("gray") { picture.into_gray() } else { picture };
        let file = CoefficientFile::open(dir.path("bands.npz")).unwrap();
        assert_eq!(file.origin(), picture.origin());
        let (found, picture) = (file.load::<f32>(&cpu).unwrap(), picture.into_array().unwrap());
        let alone = Plan::new(&cpu, file.layout().clone()).forward(&picture).unwrap();
        let tolerance = if transform == "dwt" { 0.0 } else { 2e-3 };
        for band in file.layout().bands() {
            assert_near(
                found.band(band).unwrap(),
                &alone.band(band).unwrap(),
                tolerance,
                transform,
            );
        }
        dir.run(5 - ranks, 0, &format!("reconstruct bands.npz -o back-{name}"));
        assert_near(
            io::read(dir.path(&format!("back-{name}"))).unwrap().into_array().unwrap(),
            &picture,
            2e-3,
            transform,
        );
    }
}

#[test]
fn applications_are_cut_across_the_ranks() {
    let dir = TestDir::new();
    dir.draw("a.tif", (1, 2500, 12));
    dir.draw("b.npy", (3, 2500, 12));
    dir.draw("v.npy", (500, 9, 10));
    std::fs::write(dir.path("k.txt"), "1 2\n3 4").unwrap();
    let mut holed = io::read(dir.path("a.tif")).unwrap().into_array::<f32>().unwrap();
    holed.slice_mut(subband::ndarray::s![1500..2400, 5..]).fill(f32::NAN);
    io::write(dir.path("c.npy"), &holed, &Origin::default()).unwrap();
    for job in [
        "denoise c.npy",
        "edges a.tif --nodata 7",
        "denoise b.npy",
        "denoise a.tif --method atrous",
        "denoise v.npy --dims 3 --preset fast",
        "edges a.tif",
        "convolve a.tif --kernel k.txt",
        "fuse a.tif b.npy --method swt --depths 0,0",
        "gabor a.tif --scales 2 --orientations 2",
    ] {
        let printed = dir.run(3, 0, &format!("{job} -o cut.npy"));
        assert!(printed.contains("on 3 of 3 rank") && printed.lines().count() == 1, "{printed}");
        dir.run(1, 0, &format!("{job} -o whole.npy"));
        let [cut, whole] = ["cut.npy", "whole.npy"]
            .map(|name| io::read(dir.path(name)).unwrap().into_array().unwrap());
        assert_near(cut, &whole, 0.01, job);
    }
}

#[test]
fn a_folder_survives_a_bad_file_and_a_rerun_does_only_what_is_missing() {
    let dir = TestDir::new();
    std::fs::create_dir(dir.path("in")).unwrap();
    (0..7).for_each(|number| dir.draw(&format!("in/{number}.png"), (1, 20 + number, 30)));
    std::fs::write(dir.path("in/3.png"), "no image").unwrap();
    let printed = dir.run(3, 1, "dwt in -o out");
    assert!(
        printed.contains("3.png: its format is unknown")
            && printed.matches("1 of 7 files failed").count() == 1,
        "{printed}"
    );
    assert_eq!(dir.files("out"), [0, 1, 2, 4, 5, 6].map(|number| format!("{number}.npz")));

    dir.draw("in/3.png", (1, 5, 5));
    std::fs::remove_file(dir.path("out/5.npz")).unwrap();
    std::fs::create_dir(dir.path("other")).unwrap();
    (0..7).for_each(|number| dir.draw(&format!("other/{number}.png"), (1, 20, 30 + number)));
    std::fs::write(dir.path("k.txt"), "1 2").unwrap();
    for (arguments, skipped) in [
        ("dwt in -o out", 5),
        ("dwt in -o out --redo", 0),
        ("dwt in -o out --levels 2", 0),
        ("denoise in -o clean", 0),
        ("denoise ./in/ -o clean --threads 1", 7),
        ("denoise in -o clean --sigma 9", 0),
        // Its first image is the same, and the others are older than the outputs.
        ("denoise other -o clean --sigma 9", 1),
        ("gabor in -o features --scales 2", 0),
        ("gabor in -o features --scales 2", 7),
        ("convolve in -o blurred --kernel k.txt", 0),
        ("superpixels in -o labels --preview outlines", 0),
        ("superpixels in -o labels --preview others", 0),
        ("reconstruct out -o back", 0),
    ] {
        let printed = dir.run(2, 0, arguments);
        assert_eq!(
            [printed.matches("skipped").count(), printed.lines().count()],
            [skipped, 7],
            "{printed}"
        );
    }
    std::fs::write(dir.path("k.txt"), "2 1").unwrap();
    assert!(!dir.run(2, 0, "convolve in -o blurred --kernel k.txt").contains("skipped"));
}

#[test]
fn an_error_on_any_rank_is_said_once_and_leaves_nothing() {
    let dir = TestDir::new();
    let mut holed = Array2::<f32>::zeros((900, 8));
    holed[[500, 3]] = f32::INFINITY;
    io::write(dir.path("holed.npy"), &holed, &Origin::default()).unwrap();
    for (status, arguments, cause) in [
        (1, "dwt holed.npy -o x.npz", "the sample at row 500, column 3 is inf"),
        (1, "dwt missing.png -o x.npz", "missing.png: No such file"),
        (1, "denoise holed.npy -o x.png", "row 500, column 3"),
        (2, "dwt holed.npy -o x.png", "must end in .npz"),
        (2, "dwt holed.npy --wavelength 3", "unexpected argument"),
    ] {
        let printed = dir.run(3, status, arguments);
        assert_eq!(printed.matches(cause).count(), 1, "{printed}");
    }
    assert_eq!(dir.files("."), ["holed.npy"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_rank_ends_the_job_with_no_output() {
    let dir = TestDir::new();
    dir.draw("tall.npy", (1, 6000, 1000));
    let mut command = dir.command(2, "swt tall.npy --wavelet db20 --precision f64 -o x.npz");
    let mut launcher = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // Rank 0 has started on the output once it holds a file with no name.
    let (children, start) = (format!("/proc/{0}/task/{0}/children", launcher.id()), Instant::now());
    let is_writing = |rank: &&str| {
        let links = std::fs::read_dir(format!("/proc/{rank}/fd")).into_iter().flatten().flatten();
        links
            .filter_map(|link| link.path().read_link().ok())
            .any(|file| file.starts_with(dir.0.path()) && !file.exists())
    };
    let victim = loop {
        let ranks = std::fs::read_to_string(&children).unwrap();
        if let Some(leader) = ranks.split_whitespace().find(is_writing) {
            break ranks.split_whitespace().find(|rank| *rank != leader).unwrap().to_owned();
        }
        assert!(start.elapsed() < Duration::from_secs(200), "it never started");
        std::thread::sleep(Duration::from_millis(1));
    };
    assert!(
        Command::new("sh").args(["-c", &format!("kill -9 {victim}")]).status().unwrap().success()
    );
    assert_eq!(launcher.wait().unwrap().code(), Some(128 + 9));
    assert_eq!(dir.files("."), ["tall.npy"]);
}
