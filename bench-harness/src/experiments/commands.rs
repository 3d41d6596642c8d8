//! Whole commands, timed from outside as their users time them.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use subband::SampleType;
use subband::io::{self, Origin};
use subband::ndarray::Array2;

use super::record::Row;
use super::{Bench, Experiment, Record, cell};
use crate::Result;
use crate::cases::Size;
use crate::report::{Page, duration};
use crate::workload::{Timing, gray_photograph};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "whole-jobs",
    title: "Whole commands",
    method: "The `subband` command from start to exit, on 8-bit gray photographs with noise of σ 10, which are in the page cache. Results go to new files in \
        the temporary folder, and are flushed to its disk. Times are medians of 3 runs, or one run if it takes over 10 s, after one that fills the cache of kernels. `xargs` starts one \
        single-threaded CPU process for each file, as many at once as there are cores. `cp` copies the large image's coefficients, with and without the same flush. \
        Two cores are had with `taskset`.",
    run,
    report,
};

/// Each job's name and its arguments.
const FOLDER_JOBS: [&str; 4] =
    ["contourlet", "superpixels", "denoise --method atrous", "denoise --method lfad"];
const DEVICES: [&str; 3] = ["auto", "cpu", "cuda"];

struct Shell {
    subband: PathBuf,
    folder: tempfile::TempDir,
    devices: Vec<&'static str>,
    runs: usize,
}

impl Shell {
    /// The seconds that `script` takes. It may write in `out`, which is new, and finds the command as `$S`.
    fn once(&self, script: &str) -> Result<f64> {
        let out = self.path("out");
        if out.exists() {
            std::fs::remove_dir_all(&out)?;
        }
        std::fs::create_dir(&out)?;
        // The disk is to be done with the last run.
        Command::new("sync").arg("-f").arg(&out).status()?;
        let (mut command, start) = (Command::new("sh"), Instant::now());
        let output = command
            .args(["-c", script])
            .env("S", &self.subband)
            .current_dir(&self.folder)
            .output()?;
        let seconds = start.elapsed().as_secs_f64();
        if !output.status.success() || out.read_dir()?.next().is_none() {
            return Err(format!("{script}: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
        Ok(seconds)
    }

    fn time(&self, script: &str) -> Result<Timing> {
        let mut times = vec![self.once(script)?];
        while times.len() < self.runs && times[0] < 10.0 {
            times.push(self.once(script)?);
        }
        times.sort_by(f64::total_cmp);
        Ok(Timing { median: times[times.len() / 2], spread: [times[0], times[times.len() - 1]] })
    }

    /// Adds the time of `script` on each device. The GPU goes first, so that `auto` finds its kernels compiled.
    fn on_each(&self, mut row: Row, script: &str) -> Result<Row> {
        for device in self.devices.iter().rev() {
            let script = format!("{script} --device {device}");
            if *device == "cuda" {
                self.once(&script)?;
            }
            row = row.timed(device, self.time(&script)?);
        }
        Ok(row)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write_picture(&self, name: &str, source: &str, size: Size) -> Result<Array2<f32>> {
        let mut random = fastrand::Rng::with_seed(0);
        // Uniform noise within ±17.3 has a standard deviation of 10.
        let noisy = |level: f32| (level + 34.6 * (random.f32() - 0.5)).round().clamp(0.0, 255.0);
        let picture = gray_photograph(source, size)?.mapv(noisy);
        std::fs::create_dir_all(self.path(name).with_file_name(""))?;
        io::write(self.path(name), &picture, &Origin::default())?;
        Ok(picture)
    }

    fn write_folder(&self, name: &str, count: usize, size: Size) -> Result<()> {
        const SOURCES: [&str; 4] = ["camera", "brick", "grass", "gravel"];
        let file = |number: usize| format!("{name}/{number}.png");
        for number in 0..count {
            match SOURCES.get(number) {
                Some(source) => drop(self.write_picture(&file(number), source, size)?),
                None => _ = std::fs::copy(self.path(&file(number % 4)), self.path(&file(number)))?,
            }
        }
        Ok(())
    }
}

fn row(job: &str, input: &str, cores: usize) -> Row {
    Row::of(&[("job", &job), ("input", &input), ("cores", &cores)])
}

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let subband = std::env::current_exe()?.with_file_name("subband");
    if !subband.is_file() || !cfg!(target_os = "linux") {
        return bench
            .log
            .skip("the command", "it needs Linux, and `cargo build --release -p subband-cli`");
    }
    let has_cuda = bench.subjects.iter().any(|subject| subject.0 == "cuda");
    let devices = DEVICES[..2 + usize::from(has_cuda)].to_vec();
    let shell = &Shell {
        subband,
        folder: tempfile::tempdir()?,
        devices,
        runs: if bench.quick { 1 } else { 3 },
    };
    let [count, side, large] = if bench.quick { [4, 64, 256] } else { [200, 1024, 8192] };
    let cores = subband::backend::cores();

    shell.write_folder("all", count, (side, side))?;
    for job in FOLDER_JOBS {
        let one = row(job, &format!("1 PNG of {side}²"), cores);
        bench.log.add(shell.on_each(one, &format!(r#""$S" {job} all/0.png -o out/"#))?)?;
        let all = row(job, &format!("{count} PNGs of {side}²"), cores);
        let all = shell.on_each(all, &format!(r#""$S" {job} all -o out/"#))?;
        bench.log.add(all.timed("xargs", shell.time(&xargs("", cores, job, "all"))?))?;
    }
    large_picture(bench, shell, large)?;
    if cores > 2 {
        shell.write_folder("some", count / 4, (side, side))?;
        for job in &FOLDER_JOBS[..3] {
            let two = "taskset -c 0,1";
            let own = shell.time(&format!(r#"{two} "$S" {job} some -o out/ --device cpu"#))?;
            let some = row(job, &format!("{} PNGs of {side}²", count / 4), 2).timed("cpu", own);
            bench.log.add(some.timed("xargs", shell.time(&xargs(two, 2, job, "some"))?))?;
        }
    }
    if has_cuda { many_sizes(bench, shell) } else { Ok(()) }
}

fn xargs(prefix: &str, processes: usize, job: &str, folder: &str) -> String {
    format!(
        r#"ls {folder}/* | {prefix} xargs -P {processes} -I @ "$S" {job} @ -o out/ --device cpu --threads 1"#
    )
}

fn large_picture(bench: &mut Bench<'_>, shell: &Shell, side: usize) -> Result<()> {
    let picture = shell.write_picture("float.tif", "camera", (side, side))?;
    let mut bytes = io::create(shell.path("byte.tif"))?.with_type(SampleType::Uint8)?;
    bytes.store(&picture.view().into_dyn(), &Origin::default())?;
    let cores = subband::backend::cores();
    for (name, kind) in [("byte", "8-bit"), ("float", "float")] {
        shell.once(&format!(r#""$S" contourlet {name}.tif -o out/ --device cpu"#))?;
        std::fs::rename(shell.path(&format!("out/{name}.npz")), shell.path("bands.npz"))?;
        let copy = shell.time("cp bands.npz out/")?;
        let flushed = shell.time("cp bands.npz out/ && sync out/bands.npz")?;
        for (job, arguments) in [
            ("contourlet", format!("contourlet {name}.tif -o out/")),
            ("reconstruct to TIFF", "reconstruct bands.npz -o out/a.tif".into()),
            ("reconstruct to PNG", "reconstruct bands.npz -o out/a.png".into()),
        ] {
            let row = row(job, &format!("{kind} TIFF of {side}²"), cores);
            let row = row.timed("cp", copy).timed("cp and flush", flushed);
            bench.log.add(shell.on_each(row, &format!(r#""$S" {arguments}"#))?)?;
        }
    }
    Ok(())
}

/// Counts the images after which a cache of kernels that began empty has grown.
fn many_sizes(bench: &mut Bench<'_>, shell: &Shell) -> Result<()> {
    let (mut random, count) = (fastrand::Rng::with_seed(1), if bench.quick { 3 } else { 50 });
    for number in 0..count {
        let size = (random.usize(200..2000), random.usize(200..2000));
        shell.write_picture(&format!("sizes/{number}.png"), "camera", size)?;
    }
    let job = r#"SUBBAND_CACHE_DIR=out/cache "$S" contourlet sizes -o out/bands --device cuda"#;
    let row = row(
        "contourlet, no kernels cached",
        &format!("{count} PNGs of {count} sizes"),
        subband::backend::cores(),
    );
    let row = row.timed("cuda", shell.time(job)?);
    let (mut kernels, mut compiling) = (0, 0);
    for number in 0..count {
        shell.once(&format!(
            r#"SUBBAND_CACHE_DIR=cache "$S" contourlet sizes/{number}.png -o out/ --device cuda"#
        ))?;
        let before = std::mem::replace(&mut kernels, shell.path("cache").read_dir()?.count());
        compiling += u32::from(kernels > before);
    }
    bench.log.add(row.with("compiling", compiling.into()))
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    const SETTINGS: [&str; 3] = ["job", "input", "cores"];
    const TIMES: [&str; 6] = ["auto", "cpu", "cuda", "xargs", "cp", "cp and flush"];
    let cells = |row: &Row| {
        let settings = SETTINGS.map(|name| row.setting.get(name).cloned().unwrap_or_default());
        let times = TIMES.map(|name| cell(row.figures.get(name).copied(), duration));
        [&settings[..], &times].concat()
    };
    page.table(&[&SETTINGS[..], &TIMES].concat(), 2, record.rows.iter().map(cells));
    if let Some(count) = record.figure("compiling", &[]) {
        page.say(format!(
            "Of the images of many sizes, run one at a time, {count} compiled a kernel."
        ));
    }
    Ok(())
}
