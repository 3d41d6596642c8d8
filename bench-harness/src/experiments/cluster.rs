//! Haar over MPI ranks. The harness itself needs no MPI: it starts programs that do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::record::Row;
use super::{Bench, Experiment, Record, cell};
use crate::Result;
use crate::report::{Page, Panel, duration};
use crate::workload::Timing;

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "haar-cluster",
    title: "One image",
    method: "**All ranks share one host and one GPU**, so messages go through shared memory and not a network. Three Haar levels \
        in f32, from and to rank 0's memory, with one thread on each rank, checked against one process. Times are medians of 21 runs \
        after 2 to warm up, or of 3 for the largest image. A GPU rank's compute includes its copies.",
    run,
    report,
};

const PHASES: [&str; 4] = ["scatter", "compute", "gather", "total"];
/// Table 1, in ms: one CPU, one GPU, and four nodes of each.
const PAPER: [(usize, [f64; 4]); 3] = [
    (512, [3.9705, 0.4392, 1.2392, 0.2866]),
    (1024, [23.4592, 1.3566, 9.4674, 0.5162]),
    (2048, [99.6, 4.9992, 34.9194, 1.4145]),
];

#[derive(Deserialize)]
struct Line {
    side: usize,
    link: f64,
    #[serde(flatten)]
    phases: BTreeMap<String, [f64; 3]>,
}

/// A program that was built beside the harness, if there is an MPI to start it.
pub(super) fn beside(name: &str) -> Result<PathBuf> {
    Command::new("mpirun").arg("--version").output().map_err(|error| format!("mpirun: {error}"))?;
    let folder = std::env::current_exe()?.with_file_name("");
    let found = [folder.join(name), folder.join("examples").join(name)]
        .into_iter()
        .find(|path| path.is_file());
    Ok(found.ok_or(format!(
        "{name} is not built: run `cargo build --release -p subband-mpi --bins --examples`"
    ))?)
}

pub(super) fn mpirun(ranks: usize, program: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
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

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let example = match beside("haar_cluster") {
        Ok(program) => program,
        Err(reason) => return bench.log.skip("MPI", reason),
    };
    let (counts, sides): (&[usize], &[&str]) = if bench.quick {
        (&[1, 2], &["512"])
    } else {
        (&[1, 2, 4, 8], &["512", "1024", "2048", "16384"])
    };
    let devices = ["cpu", "cuda"]
        .into_iter()
        .filter(|device| bench.subjects.iter().any(|subject| subject.0.starts_with(device)));
    for (device, &ranks) in
        devices.flat_map(|device| counts.iter().map(move |ranks| (device, ranks)))
    {
        let printed = mpirun(ranks, &example, &[&[device], sides].concat())?;
        for line in serde_json::Deserializer::from_slice(&printed).into_iter() {
            let Line { side, link, phases } = line?;
            let row = Row::of(&[("device", &device), ("side", &side), ("ranks", &ranks)])
                .with("link", link);
            bench.log.add(phases.iter().fold(row, |row, (name, &[least, median, most])| {
                row.timed(name, Timing { median, spread: [least, most] })
            }))?;
        }
    }
    Ok(())
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    page.say("Tables 1 to 3. Aslan et al. had four nodes with a Core i5 4670 and a GTX 780 on gigabit Ethernet. Their times cannot include the network, so they stand \
        beside our compute alone. Their table 2 misprints 24.69 as 34.92.");
    let ours = |phase, side: usize| {
        [("cpu", 1), ("cuda", 1), ("cpu", 4), ("cuda", 4)].map(|(device, ranks)| {
            record.figure(phase, &[("device", &device), ("side", &side), ("ranks", &ranks)])
        })
    };
    let head = [
        "side",
        "whose",
        "CPU",
        "GPU",
        "4 CPU ranks",
        "4 GPU ranks",
        "their speed-up over the CPU",
        "over the GPU",
        "over 4 CPU ranks",
        "efficiency",
    ];
    page.table(
        &head,
        2,
        PAPER.iter().flat_map(|&(side, paper)| {
            [
                ("published", paper.map(|ms| Some(ms / 1e3))),
                ("compute", ours("compute", side)),
                ("total", ours("total", side)),
            ]
            .map(|(whose, times)| {
                let gain = |n: usize| Some(times[n]? / times[3]?);
                let gains = [gain(0), gain(1), gain(2), gain(1).map(|gain| gain / 4.0)]
                    .map(|gain| cell(gain, |gain| format!("{gain:.2}")));
                [side.to_string(), whose.into()]
                    .into_iter()
                    .chain(times.map(|time| cell(time, duration)))
                    .chain(gains)
                    .collect()
            })
        }),
    );
    let [cpu, _, _, cluster] = ours("total", 2048);
    let test = |(cpu, cluster): (f64, f64)| {
        let gain = cpu / cluster;
        let evidence = format!(
            "with scatter and gather, four GPU ranks are {gain:.1} times as fast as one CPU thread at 2048x2048"
        );
        (gain > 2.0, evidence)
    };
    page.finding("a GPU cluster pays for Haar", cpu.zip(cluster).map(test));
    page.lines(
        "haar-cluster",
        record.values("device", &[]).into_iter().map(|device| {
            let series = PHASES.map(|phase| {
                (
                    phase.into(),
                    record.line("ranks", phase, 1e3, &[("device", &device), ("side", &2048)]),
                )
            });
            Panel {
                title: format!("2048x2048 on {device} ranks"),
                labels: ["ranks", "time (ms)"],
                doubling: true,
                series: series.into(),
            }
        }),
    )?;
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
    page.table(&head, 1, rows);
    Ok(())
}
