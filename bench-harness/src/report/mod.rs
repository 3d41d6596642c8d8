//! The `report` command: tables and plots from the stored results alone.

mod overview;
mod page;
mod plot;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use page::{Page, plain};
pub(crate) use plot::{Panel, scatter};

use crate::Result;
use crate::experiments::{self, Experiment, Record};
use crate::results::{self, Measurement, Speed};

const INTRODUCTION: &str = "# Results

`bench-harness report` makes this page from the JSON files beside it: first an overview, then the papers' experiments, and then every `speed` case with its
multiple of the floor. [Speed](../docs/speed.md) explains the cases and how to measure them. Unless an experiment says otherwise, a time is the median of
5 samples of at least 4 ms after warming up, or of 3 calls if one takes over 50 ms. The JSON has each spread. Quoted peers were timed on another H100.
";

pub(crate) fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..5e-3 => (seconds * 1e6, "µs"),
        ..5.0 => (seconds * 1e3, "ms"),
        _ => (seconds, "s"),
    };
    format!("{value:.*} {unit}", usize::from(value < 100.0))
}

fn column(measurement: &Measurement) -> String {
    match (measurement.backend.as_str(), measurement.threads) {
        ("cpu", 1) => "1 thread".into(),
        ("cpu", threads) => format!("{threads} threads"),
        (backend, _) => backend.into(),
    }
}

fn cell(measurement: &Measurement) -> String {
    let peak = measurement
        .peak_bytes
        .map(|bytes| format!(", peak {} MiB", bytes.div_ceil(1 << 20)))
        .unwrap_or_default();
    format!(
        "{} ({:.1}×){peak}",
        duration(measurement.seconds),
        measurement.seconds / measurement.floor_seconds
    )
}

/// One measurement, as progress.
pub(crate) fn line(m: &Measurement) -> String {
    format!(
        "{:34} {:>4}x{:<4} {:10} {:>18}, floor {}",
        m.case,
        m.rows,
        m.cols,
        column(m),
        cell(m),
        duration(m.floor_seconds)
    )
}

/// A row for each case and size, and a column for each device.
fn table(measurements: &[&Measurement]) -> String {
    let columns: BTreeSet<(usize, String)> =
        measurements.iter().map(|m| (m.threads, column(m))).collect();
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut text = row(["case".into(), "size".into()]
        .into_iter()
        .chain(columns.iter().map(|(_, name)| name.clone()))
        .collect());
    text += &row(["---"; 2]
        .into_iter()
        .chain(columns.iter().map(|_| "---:"))
        .map(String::from)
        .collect());
    for group in
        measurements.chunk_by(|a, b| (&a.case, a.rows, a.cols) == (&b.case, b.rows, b.cols))
    {
        let cells = columns.iter().map(|(_, name)| {
            group.iter().find(|m| column(m) == *name).map(|m| cell(m)).unwrap_or_default()
        });
        text += &row([group[0].case.clone(), format!("{}x{}", group[0].rows, group[0].cols)]
            .into_iter()
            .chain(cells)
            .collect());
    }
    text
}

/// The hardware and the method.
fn setting(speed: &Speed) -> String {
    let parts = speed
        .hardware
        .iter()
        .map(|(kind, name)| format!("- {kind}: `{}`\n", name.replace(['`', '\n', '\r'], "'")));
    let commits: BTreeSet<&str> = speed.measurements.iter().map(|m| m.commit.as_str()).collect();
    let mut text: String = parts.collect();
    for (device, ceilings) in &speed.ceilings {
        let [bytes, operations] = [ceilings.bytes, ceilings.operations].map(|rate| rate / 1e9);
        text += &format!(
            "- ceilings of {}: {bytes:.1} GB/s, {operations:.0} G operations/s\n",
            plain(device)
        );
    }
    text += &format!("- commit: `{}`\n\n{}\n", Vec::from_iter(commits).join("`, `"), speed.method);
    text
}

/// A table for the GPUs and another for the CPU.
fn devices(speed: &Speed) -> String {
    let mut text = String::new();
    let (gpu, cpu): (Vec<_>, Vec<_>) =
        speed.measurements.iter().partition(|m| ["cuda", "wgpu"].contains(&m.backend.as_str()));
    for (title, measurements) in
        [("GPU", gpu), ("CPU", cpu)].iter().filter(|(_, measurements)| !measurements.is_empty())
    {
        text += &format!("\n### {title}\n\n{}", table(measurements));
    }
    text
}

/// A row for each library in each case.
fn comparisons(speed: &Speed) -> String {
    let row = |m: &Measurement| {
        format!(
            "| {} | {}x{} | {} | {} | {} |\n",
            m.case,
            m.rows,
            m.cols,
            plain(&m.device),
            plain(&m.backend),
            cell(m)
        )
    };
    "\n| case | size | device | library | time |\n| --- | --- | --- | --- | ---: |\n".to_owned()
        + &String::from_iter(speed.measurements.iter().map(row))
}

fn show_experiment(page: &mut Page, experiment: &Experiment, record: &Record) -> Result<()> {
    let commits: BTreeSet<&str> = record.rows.iter().map(|row| row.commit.as_str()).collect();
    let parts = ["cuda:0", "processor"]
        .iter()
        .filter_map(|kind| record.hardware.get(*kind))
        .map(|name| plain(name));
    page.say(format!("## {}: {}", experiment.name, plain(&page.machine)));
    page.say(format!(
        "{} On {}, at `{}`.",
        record.method,
        Vec::from_iter(parts).join(" and "),
        Vec::from_iter(commits).join("`, `")
    ));
    record.not_run.iter().for_each(|(part, reason)| {
        page.say(format!("Not run: {}, because {}.", plain(part), plain(reason)))
    });
    if record.rows.is_empty() { Ok(()) } else { (experiment.report)(record, page) }
}

/// The report on every machine in `folder`: each of its files, with its path there.
pub fn render(folder: &Path) -> Result<Vec<(PathBuf, String)>> {
    let entries = folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))?;
    let machines: BTreeSet<_> =
        entries.map(|entry| Ok(entry?.file_name().display().to_string())).collect::<Result<_>>()?;
    let stored = |machine: &str, name: &str| {
        Some(folder.join(machine).join(format!("{name}.json"))).filter(|path| path.exists())
    };
    let mut page = Page { text: INTRODUCTION.into(), ..Page::default() };
    for (machine, path) in
        machines.iter().filter_map(|machine| Some((machine, stored(machine, "speed")?)))
    {
        let peers = stored(machine, "peers").map(|path| Speed::load(&path)).transpose()?;
        page.machine.clone_from(machine);
        overview::show(
            &mut page,
            &Speed::load(&path)?,
            &peers.map(|peers| peers.measurements).unwrap_or_default(),
        )?;
    }
    for experiment in experiments::ALL {
        for (machine, path) in
            machines.iter().filter_map(|machine| Some((machine, stored(machine, experiment.name)?)))
        {
            page.machine.clone_from(machine);
            show_experiment(&mut page, experiment, &results::load(&path)?)?;
        }
    }
    for (name, tables) in [("speed", devices as fn(&Speed) -> String), ("peers", comparisons)] {
        for (machine, path) in
            machines.iter().filter_map(|machine| Some((machine, stored(machine, name)?)))
        {
            let speed = Speed::load(&path)?;
            page.text += &format!(
                "\n## {name}: {}\n\n{}{}",
                plain(machine),
                setting(&speed),
                tables(&speed)
            );
        }
    }
    page.plots.push(("README.md".into(), page.text));
    Ok(page.plots)
}

/// Writes `README.md` in `folder`, and its plots.
pub fn run(folder: &Path) -> Result<()> {
    render(folder)?.iter().try_for_each(|(path, text)| results::replace(&folder.join(path), text))
}
