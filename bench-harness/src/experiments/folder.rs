//! A folder of pictures over MPI ranks.

use std::path::Path;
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
    method: "1024x1024 PNG pictures through `subband-mpi contourlet` on one-thread CPU ranks of one host, timed once from outside, with decoding and writing to the \
        temporary folder. `start` is the same command with `--version`: what starting and ending MPI costs.",
    run,
    report,
};

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let command = match beside("subband-mpi") {
        Ok(program) => program,
        Err(reason) => return bench.log.skip("MPI", reason),
    };
    let (input, (pictures, counts)) = (
        tempfile::tempdir()?,
        if bench.quick { (4, &[1, 2][..]) } else { (640, &[1, 4, 2, 8][..]) },
    );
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
        std::fs::hard_link(
            name(input.path(), number % 4, "png"),
            name(input.path(), number, "png"),
        )?;
    }
    let cores = std::thread::available_parallelism()?.get();
    for &ranks in counts.iter().filter(|&&ranks| ranks <= cores) {
        let output = tempfile::tempdir()?;
        let [from, to] = [&input, &output].map(|folder| folder.path().to_string_lossy());
        let seconds = |arguments: &[&str]| {
            let start = Instant::now();
            mpirun(ranks, &command, arguments).map(|_| start.elapsed().as_secs_f64())
        };
        let row = Row::of(&[("pictures", &pictures), ("ranks", &ranks)])
            .with("start", seconds(&["--version"])?);
        let row = row.with(
            "time",
            seconds(&["contourlet", &from, "-o", &to, "--device", "cpu", "--threads", "1"])?,
        );
        (0..pictures).try_for_each(|number| {
            CoefficientFile::open(name(output.path(), number, "npz")).map(drop)
        })?;
        bench.log.add(row)?;
    }
    Ok(())
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    let rows = record.values("pictures", &[]).into_iter().flat_map(|pictures| {
        record.values("ranks", &[("pictures", &pictures)]).into_iter().filter_map(move |ranks| {
            let figure = |name, ranks: &str| {
                record.figure(name, &[("pictures", &pictures), ("ranks", &ranks)])
            };
            let ([one, own], count) =
                ([figure("time", "1")?, figure("time", ranks)?], ranks.parse::<f64>().ok()?);
            let shares =
                [one / own, (one - figure("start", "1")?) / (own - figure("start", ranks)?)]
                    .map(|gain| format!("{:.0}%", 100.0 * gain / count));
            Some(
                [
                    [
                        pictures.into(),
                        ranks.into(),
                        duration(own),
                        duration(figure("start", ranks)?),
                    ]
                    .as_slice(),
                    &shares,
                ]
                .concat(),
            )
        })
    });
    page.table(&["pictures", "ranks", "time", "start", "efficiency", "without the start"], 0, rows);
    Ok(())
}
