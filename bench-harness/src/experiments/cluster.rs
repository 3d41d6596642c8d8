//! Haar over MPI ranks, and a folder of pictures. The harness itself needs no MPI: it starts programs that do.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde::Deserialize;
use subband::io::{self, CoefficientFile, Origin};

use super::record::{Log, Row};
use super::{Experiment, Options, Record};
use crate::Result;
use crate::report::{duration, markdown};
use crate::workload::{Timing, photograph};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "haar-cluster",
    method: "**All ranks share one host and one GPU**, so messages go through shared memory and not a network. Three Haar levels \
        in f32, from and to rank 0's memory, with one thread on each rank, checked against one process. Times are medians of 21 runs \
        after 2 to warm up, or of 3 for the largest picture. A GPU rank's compute includes its copies. The folder is 1024x1024 PNG \
        pictures through `subband-mpi contourlet` on one-thread CPU ranks, timed once from outside: starting MPI, decoding and writing are included.",
    run,
    report,
};

const PHASES: [&str; 4] = ["scatter", "compute", "gather", "total"];

/// A program that was built beside the harness.
fn beside(name: &str) -> Result<PathBuf> {
    let folder = std::env::current_exe()?.with_file_name("");
    let found = [folder.join(name), folder.join("examples").join(name)]
        .into_iter()
        .find(|path| path.is_file());
    Ok(found.ok_or(format!(
        "{name} is not built: run `cargo build --release -p subband-mpi --bins --examples`"
    ))?)
}

fn mpirun(ranks: usize, program: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "-n", &ranks.to_string()]);
    let output = command
        .arg(program)
        .args(arguments)
        .output()
        .map_err(|error| format!("mpirun: {error}"))?;
    if !output.status.success() {
        return Err(format!("mpirun failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(output.stdout)
}

fn run(options: &Options, log: &mut Log) -> Result<()> {
    let found: Result<_> = Command::new("mpirun")
        .arg("--version")
        .output()
        .map_err(|error| format!("mpirun: {error}").into());
    let (example, command) =
        match found.and_then(|_| Ok((beside("haar_cluster")?, beside("subband-mpi")?))) {
            Ok(programs) => programs,
            Err(reason) => return log.skip("MPI", reason),
        };
    let (counts, sides): (&[usize], &[&str]) = if options.quick {
        (&[1, 2], &["512"])
    } else {
        (&[1, 2, 4, 8], &["512", "1024", "2048", "16384"])
    };
    let mut devices = vec!["cpu"];
    match subband::Cuda::list() {
        Ok(_) => devices.push("cuda"),
        Err(reason) => log.skip("cuda", reason)?,
    }
    for (device, &ranks) in
        devices.iter().flat_map(|device| counts.iter().map(move |ranks| (device, ranks)))
    {
        let printed = mpirun(ranks, &example, &[&[*device], sides].concat())?;
        for line in serde_json::Deserializer::from_slice(&printed).into_iter() {
            let Line { side, link, phases } = line?;
            let row = Row::of(&[("device", device), ("side", &side), ("ranks", &ranks)])
                .with("link", link);
            log.add(phases.iter().fold(row, |row, (name, &[least, median, most])| {
                row.timed(name, Timing { median, spread: [least, most] })
            }))?;
        }
    }
    folder(&command, if options.quick { 4 } else { 512 }, counts, log)
}

#[derive(Deserialize)]
struct Line {
    side: usize,
    link: f64,
    #[serde(flatten)]
    phases: std::collections::BTreeMap<String, [f64; 3]>,
}

fn folder(command: &Path, pictures: usize, counts: &[usize], log: &mut Log) -> Result<()> {
    let input = tempfile::tempdir()?;
    let name = |folder: &Path, number: usize, extension: &str| {
        folder.join(format!("{number}.{extension}"))
    };
    for (number, source) in ["camera", "brick", "grass", "gravel"].iter().enumerate() {
        io::write(
            name(input.path(), number, "png"),
            &photograph(source, (1024, 1024))?,
            &Origin::default(),
        )?;
    }
    for number in 4..pictures {
        std::fs::copy(name(input.path(), number % 4, "png"), name(input.path(), number, "png"))?;
    }
    for &ranks in counts {
        let (output, start) = (tempfile::tempdir()?, Instant::now());
        let [from, to] = [&input, &output].map(|folder| folder.path().to_string_lossy());
        mpirun(
            ranks,
            command,
            &["contourlet", &from, "-o", &to, "--device", "cpu", "--threads", "1"],
        )?;
        let seconds = start.elapsed().as_secs_f64();
        (0..pictures).try_for_each(|number| {
            CoefficientFile::open(name(output.path(), number, "npz")).map(drop)
        })?;
        log.add(Row::of(&[("pictures", &pictures), ("ranks", &ranks)]).with("folder", seconds))?;
    }
    Ok(())
}

fn report(record: &Record) -> String {
    let mut rows = Vec::new();
    for (device, side) in record
        .values("device", &[])
        .iter()
        .flat_map(|device| record.values("side", &[]).into_iter().map(move |side| (device, side)))
    {
        let figure = |name: &str, ranks: &str| {
            record.figure(name, &[("device", device), ("side", &side), ("ranks", &ranks)])
        };
        rows.extend(
            record.values("ranks", &[("device", device), ("side", &side)]).into_iter().filter_map(
                |ranks| {
                    let ([scatter, compute, gather, total], count) =
                        (PHASES.map(|name| figure(name, "1")), ranks.parse::<f64>().ok()?);
                    // Ranks on one GPU share its bus, so their compute does not shrink.
                    let work = compute? / if *device == "cpu" { count } else { 1.0 };
                    let model = (scatter? + gather?) / count
                        + 2.0 * figure("link", ranks)? * (1.0 - 1.0 / count)
                        + work;
                    let times = PHASES.iter().map(|name| figure(name, ranks)).chain([Some(model)]);
                    let gains =
                        [total? / figure("total", ranks)?, compute? / figure("compute", ranks)?];
                    let setting = [device, side, ranks].map(String::from).into_iter();
                    Some(
                        setting
                            .chain(times.flatten().map(duration))
                            .chain(gains.map(|gain| format!("{gain:.2}")))
                            .collect(),
                    )
                },
            ),
        );
    }
    let head = [
        "ranks on",
        "side",
        "ranks",
        "scatter",
        "compute",
        "gather",
        "total",
        "[model](../docs/clusters.md#when-a-cluster-pays)",
        "speed-up",
        "of compute alone",
    ];
    let folder = record.values("pictures", &[]).into_iter().flat_map(|pictures| {
        record.values("ranks", &[("pictures", &pictures)]).into_iter().filter_map(move |ranks| {
            let [one, own] = ["1", ranks].map(|ranks| {
                record.figure("folder", &[("pictures", &pictures), ("ranks", &ranks)])
            });
            let efficiency = 100.0 * one? / own? / ranks.parse::<f64>().ok()?;
            Some(vec![pictures.into(), ranks.into(), duration(own?), format!("{efficiency:.0}%")])
        })
    });
    markdown(&head, 1, rows)
        + &markdown(&["pictures", "ranks", "time", "efficiency"], 0, folder.collect())
}
