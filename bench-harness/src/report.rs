//! The `report` command: tables from the stored results alone.

use std::collections::BTreeSet;
use std::path::Path;

use crate::Result;
use crate::experiments::{self, Record};
use crate::results::{self, Measurement, Speed};

/// A table whose first `named` columns are words, and the rest numbers. Nothing, if it has no rows.
pub(crate) fn markdown(head: &[&str], named: usize, rows: Vec<Vec<String>>) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let rule = Vec::from_iter(
        (0..head.len()).map(|column| if column < named { "---" } else { "---:" }.into()),
    );
    let head = line(&Vec::from_iter(head.iter().map(|name| name.to_string()))) + &line(&rule);
    if rows.is_empty() {
        String::new()
    } else {
        format!("\n{head}{}", String::from_iter(rows.iter().map(|row| line(row))))
    }
}

pub(crate) fn duration(seconds: f64) -> String {
    let (value, unit) = if seconds < 5e-3 { (seconds * 1e6, "µs") } else { (seconds * 1e3, "ms") };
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
        .map(|(kind, name)| format!("- {kind}: `{}`\n", name.replace('`', "'")));
    let commits: BTreeSet<&str> = speed.measurements.iter().map(|m| m.commit.as_str()).collect();
    let mut text: String = parts.collect();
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
            m.device,
            m.backend,
            cell(m)
        )
    };
    "\n| case | size | device | library | time |\n| --- | --- | --- | --- | ---: |\n".to_owned()
        + &String::from_iter(speed.measurements.iter().map(row))
}

/// The report on every machine in `folder`.
pub fn render(folder: &Path) -> Result<String> {
    let entries = folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))?;
    let machines: BTreeSet<_> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    let mut text = String::from(
        "# Results\n\n`bench-harness report` makes this page from the JSON files beside it. Each time is followed by its \
         multiple of the floor.\n[Speed](../docs/speed.md) explains the cases and how to measure them.\n",
    );
    for machine in &machines {
        for (file, topic, tables) in [
            ("speed.json", "", devices as fn(&Speed) -> String),
            ("peers.json", ": beside other libraries", comparisons),
        ] {
            if machine.join(file).exists() {
                text += &format!(
                    "\n## {}{topic}\n\n",
                    machine.file_name().unwrap_or_default().display()
                );
                let speed = Speed::load(&machine.join(file))?;
                text += &(setting(&speed) + &tables(&speed));
            }
        }
        for experiment in experiments::ALL {
            let path = machine.join(format!("{}.json", experiment.name));
            if path.exists() {
                let (record, name): (Record, _) =
                    (results::load(&path)?, machine.file_name().unwrap_or_default());
                text += &format!(
                    "\n## {}: {}\n\n{}\n{}",
                    name.display(),
                    experiment.name,
                    record.method,
                    (experiment.report)(&record)
                );
            }
        }
    }
    Ok(text)
}

/// Writes `README.md` in `folder`.
pub fn run(folder: &Path) -> Result<()> {
    results::replace(&folder.join("README.md"), &render(folder)?)
}
