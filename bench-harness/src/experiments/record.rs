//! An experiment's JSON. Fields may be added, with defaults, but never renamed or removed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use subband::io::{self, Origin};
use subband::ndarray::{Array2, s};

use crate::results::{self, FORMAT};
use crate::workload::Timing;
use crate::{Result, machine};

/// One experiment on one machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub hardware: BTreeMap<String, String>,
    pub method: String,
    /// Why each part that is missing was not run.
    pub not_run: BTreeMap<String, String>,
    pub rows: Vec<Row>,
}

/// The latest figures for one setting.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub setting: BTreeMap<String, String>,
    /// Times are medians, in seconds.
    pub figures: BTreeMap<String, f64>,
    /// The fastest and the slowest sample of each time.
    pub spreads: BTreeMap<String, [f64; 2]>,
    pub version: String,
    pub commit: String,
}

impl Row {
    pub fn of(setting: &[(&str, &dyn ToString)]) -> Self {
        Self {
            setting: setting
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string()))
                .collect(),
            version: env!("CARGO_PKG_VERSION").into(),
            commit: env!("SUBBAND_COMMIT").into(),
            ..Self::default()
        }
    }

    pub fn with(mut self, name: &str, figure: f64) -> Self {
        self.figures.insert(name.into(), figure);
        self
    }

    pub fn timed(mut self, name: &str, timing: Timing) -> Self {
        self.spreads.insert(name.into(), timing.spread);
        self.with(name, timing.median)
    }

    fn has(&self, setting: &[(&str, &dyn ToString)]) -> bool {
        setting.iter().all(|(name, value)| self.setting.get(*name) == Some(&value.to_string()))
    }
}

impl Record {
    /// The figure `name` of the first row that has it and `setting`.
    pub fn figure(&self, name: &str, setting: &[(&str, &dyn ToString)]) -> Option<f64> {
        self.rows
            .iter()
            .filter(|row| row.has(setting))
            .find_map(|row| row.figures.get(name).copied())
    }

    /// The figure `name`, times `scale`, against the setting `x`.
    pub fn line(
        &self,
        x: &str,
        name: &str,
        scale: f64,
        setting: &[(&str, &dyn ToString)],
    ) -> Vec<(f64, f64)> {
        let point =
            |row: &Row| Some((row.setting.get(x)?.parse().ok()?, scale * row.figures.get(name)?));
        let mut points: Vec<(f64, f64)> =
            self.rows.iter().filter(|row| row.has(setting)).filter_map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points
    }

    /// The values that `name` takes in the rows with `setting`: numbers rising, and others as they first come.
    pub fn values(&self, name: &str, setting: &[(&str, &dyn ToString)]) -> Vec<&str> {
        let mut values = Vec::new();
        for value in
            self.rows.iter().filter(|row| row.has(setting)).filter_map(|row| row.setting.get(name))
        {
            values.extend((!values.contains(&value.as_str())).then_some(value.as_str()));
        }
        values.sort_by_key(|value| value.parse::<u64>().ok());
        values
    }
}

/// This machine's record, which shows and saves each row as it comes.
pub struct Log {
    path: PathBuf,
    record: Record,
    bar: ProgressBar,
}

impl Log {
    pub fn open(folder: &Path, experiment: &str, method: &str, bar: &ProgressBar) -> Result<Self> {
        let hardware = machine::describe();
        let path = folder.join(machine::name(&hardware)).join(format!("{experiment}.json"));
        let rows = if path.exists() { results::load::<Record>(&path)?.rows } else { Vec::new() };
        Ok(Self {
            path,
            bar: bar.clone(),
            record: Record {
                format: FORMAT,
                hardware,
                method: method.into(),
                not_run: BTreeMap::new(),
                rows,
            },
        })
    }

    pub fn add(&mut self, row: Row) -> Result<()> {
        if self.bar.is_hidden() {
            eprintln!("{:?} {:.5?}", Vec::from_iter(row.setting.values()), row.figures);
        }
        self.bar.set_message(Vec::from_iter(row.setting.values().cloned()).join(", "));
        match self.record.rows.iter_mut().find(|old| old.setting == row.setting) {
            Some(old) => *old = row,
            None => self.record.rows.push(row),
        }
        self.save()
    }

    pub fn skip(&mut self, part: &str, reason: impl ToString) -> Result<()> {
        self.record.not_run.insert(part.into(), reason.to_string());
        self.save()
    }

    /// Stores gray images beside the record, as one with `across` to a row.
    pub fn pictures(&self, name: &str, pictures: &[Array2<f32>], across: usize) -> Result<()> {
        let (rows, cols) = pictures
            .iter()
            .fold((0, 0), |(rows, cols), one| (one.nrows().max(rows), one.ncols().max(cols)));
        let mut sheet = Array2::from_elem(
            (pictures.len().div_ceil(across) * (rows + 8), across * (cols + 8)),
            255.0,
        );
        for (n, picture) in pictures.iter().enumerate() {
            let (top, left) = (n / across * (rows + 8) + 4, n % across * (cols + 8) + 4);
            sheet
                .slice_mut(s![top..top + picture.nrows(), left..left + picture.ncols()])
                .assign(picture);
        }
        self.save()?;
        Ok(io::write(self.path.with_file_name(name), &sheet, &Origin::default()).map(drop)?)
    }

    fn save(&self) -> Result<()> {
        results::replace(&self.path, &(serde_json::to_string_pretty(&self.record)? + "\n"))
    }
}
