//! A folder of images over MPI ranks.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use subband::io::{self, CoefficientFile, Origin};

use super::cluster::{beside, mpirun};
use super::record::Row;
use super::{Bench, Experiment, Record};
use crate::Result;
use crate::report::{Page, duration};
use crate::workload::photograph;

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "cluster-folder",
    title: "A folder",
    method: "1024x1024 PNG images through `subband-mpi contourlet` on one-thread CPU ranks that share one host, timed once from outside, with decoding and \
        writing. `disk` is the temporary folder, and `memory` is `/dev/shm`. `start` is the same command with `--version`: what starting and ending MPI costs. \
        `storing alone` is as many threads as ranks, which only write and flush the same files.",
    run,
    report,
};

fn name(folder: &Path, number: usize, extension: &str) -> PathBuf {
    folder.join(format!("{number}.{extension}"))
}

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let command = match beside("subband-mpi") {
        Ok(program) => program,
        Err(reason) => return bench.log.skip("MPI", reason),
    };
    let (input, pictures) = (tempfile::tempdir()?, if bench.quick { 4 } else { 640 });
    for (number, source) in ["camera", "brick", "grass", "gravel"].iter().enumerate() {
        io::write(
            name(input.path(), number, "png"),
            &photograph(source, (1024, 1024))?,
            &Origin::default(),
        )?;
    }
    for number in 4..pictures {
        std::fs::hard_link(
            name(input.path(), number % 4, "png"),
            name(input.path(), number, "png"),
        )?;
    }
    let most = std::thread::available_parallelism()?.get().min(4);
    let job = Job { command: &command, input: input.path(), pictures };
    for ranks in [1, most] {
        bench.log.add(job.measure("disk", &std::env::temp_dir(), ranks)?)?;
    }
    for ranks in [1, most] {
        // Many systems have no such folder, or a small one.
        match job.measure("memory", Path::new("/dev/shm"), ranks) {
            Ok(row) => bench.log.add(row)?,
            Err(reason) => return bench.log.skip("writing to memory", reason),
        }
    }
    Ok(())
}

struct Job<'a> {
    command: &'a Path,
    input: &'a Path,
    pictures: usize,
}

impl Job<'_> {
    fn measure(&self, store: &str, folder: &Path, ranks: usize) -> Result<Row> {
        let output = tempfile::tempdir_in(folder)?;
        let [from, to] = [self.input, output.path()].map(Path::to_string_lossy);
        let seconds = |arguments: &[&str]| {
            let start = Instant::now();
            mpirun(ranks, self.command, arguments).map(|_| start.elapsed().as_secs_f64())
        };
        let start = seconds(&["--version"])?;
        let time = seconds(&["contourlet", &from, "-o", &to, "--device", "cpu", "--threads", "1"])?;
        (0..self.pictures).try_for_each(|number| {
            CoefficientFile::open(name(output.path(), number, "npz")).map(drop)
        })?;
        let result = std::fs::read(name(output.path(), 0, "npz"))?;
        output.close()?;
        Ok(Row::of(&[("images", &self.pictures), ("store", &store), ("ranks", &ranks)])
            .with("start", start)
            .with("time", time)
            .with("storing", self.time_storing(&result, folder, ranks)?))
    }

    fn time_storing(&self, bytes: &[u8], folder: &Path, threads: usize) -> Result<f64> {
        let output = tempfile::tempdir_in(folder)?;
        let store = |number| {
            let mut file = File::create(name(output.path(), number, "npz"))?;
            file.write_all(bytes).and_then(|()| file.sync_all())
        };
        let share = |first| (first..self.pictures).step_by(threads).try_for_each(store);
        let start = Instant::now();
        std::thread::scope(|scope| {
            let writers = Vec::from_iter((0..threads).map(|n| scope.spawn(move || share(n))));
            writers.into_iter().try_for_each(|writer| writer.join().expect("it does not panic"))
        })?;
        Ok(start.elapsed().as_secs_f64())
    }
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    let cells = |row: &Row| {
        let [pictures, store, ranks] =
            ["images", "store", "ranks"].map(|key| row.setting.get(key).cloned());
        let (pictures, store, ranks) = (pictures?, store?, ranks?);
        let alone = [("images", &pictures as _), ("store", &store as _), ("ranks", &1 as _)];
        let [time, start, storing] =
            ["time", "start", "storing"].map(|key| row.figures.get(key).copied());
        let efficiency = record.figure("time", &alone)? / time? / ranks.parse::<f64>().ok()?;
        Some(vec![
            store,
            pictures,
            ranks,
            duration(time?),
            format!("{:.0}%", 100.0 * efficiency),
            duration(start?),
            duration(storing?),
        ])
    };
    page.table(
        &["output to", "images", "ranks", "time", "efficiency", "start", "storing alone"],
        1,
        record.rows.iter().filter_map(cells),
    );
    Ok(())
}
