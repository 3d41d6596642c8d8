//! `speed.json` and `peers.json`. Fields may be added, with defaults, but never renamed or removed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use subband::Device;

use crate::cases::Size;
use crate::floor::Ceilings;
use crate::workload::Timing;
use crate::{Result, machine, report};

/// The version of the format that is written.
pub const FORMAT: u32 = 1;

/// The measurements of one machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Speed {
    /// The version of this format.
    pub format: u32,
    /// The machine's parts, by kind.
    pub hardware: BTreeMap<String, String>,
    /// How the times were taken.
    pub method: String,
    /// The latest of each device, by its description.
    #[serde(default)]
    pub ceilings: BTreeMap<String, Ceilings>,
    /// The latest for each case, size, device and number of threads.
    pub measurements: Vec<Measurement>,
}

/// One case at one size on one device, in `f32`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Such as `contourlet-default-forward`.
    pub case: String,
    /// `cpu`, `cuda` or `wgpu`. Among peers, the library.
    pub backend: String,
    /// The device's own description.
    pub device: String,
    /// The CPU device's threads, and 1 for a GPU.
    pub threads: usize,
    /// The image's height.
    pub rows: usize,
    /// The image's width.
    pub cols: usize,
    /// The median time of a call.
    pub seconds: f64,
    /// The fastest and the slowest sample.
    pub spread_seconds: [f64; 2],
    /// The time of its bytes or of its arithmetic, whichever is greater, at the ceilings of the same run.
    pub floor_seconds: f64,
    /// The plan's scratch, for both directions. For strips, all that they hold on the device.
    pub scratch_bytes: usize,
    /// How far the device's used memory rose, as its driver counts it, where that was watched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_bytes: Option<usize>,
    /// subband's version.
    pub version: String,
    /// The commit that the harness was built from.
    pub commit: String,
}

impl Measurement {
    /// Of one thread, with no floor and no scratch.
    pub(crate) fn new(
        case: &str,
        backend: &str,
        device: &Device,
        (rows, cols): Size,
        timing: Timing,
    ) -> Self {
        Self {
            case: case.into(),
            backend: backend.into(),
            device: device.info().name,
            threads: 1,
            rows,
            cols,
            seconds: timing.median,
            spread_seconds: timing.spread,
            floor_seconds: 0.0,
            scratch_bytes: 0,
            peak_bytes: None,
            version: env!("CARGO_PKG_VERSION").into(),
            commit: env!("SUBBAND_COMMIT").into(),
        }
    }
}

/// One of this machine's files, which shows and saves each result as it comes.
pub(crate) struct Journal {
    pub path: PathBuf,
    speed: Speed,
    /// The ceilings that this run has timed.
    ceilings: BTreeMap<String, Ceilings>,
}

impl Journal {
    pub fn open(folder: &Path, name: &str, method: &str) -> Result<Self> {
        let hardware = machine::describe();
        let path = folder.join(machine::name(&hardware)).join(name);
        let (ceilings, measurements) =
            match path.exists().then(|| Speed::load(&path)).transpose()? {
                Some(earlier) => (earlier.ceilings, earlier.measurements),
                None => Default::default(),
            };
        let speed =
            Speed { format: FORMAT, hardware, method: method.into(), ceilings, measurements };
        Ok(Self { path, speed, ceilings: BTreeMap::new() })
    }

    /// Gives `measurement` its floor on `device`, unless it has timed its own.
    pub fn add(&mut self, device: &Device, mut measurement: Measurement) -> Result<()> {
        let Measurement { ref case, device: ref name, rows, cols, .. } = measurement;
        let ceilings = match self.ceilings.entry(name.clone()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(Ceilings::of(device)?),
        };
        self.speed.ceilings.insert(name.clone(), ceilings);
        if let Some(floor) = ceilings.floor(case, (rows, cols)) {
            measurement.floor_seconds = floor;
        }
        eprintln!("{}", report::line(&measurement));
        self.speed.record(measurement);
        self.speed.save(&self.path)
    }
}

impl Speed {
    /// Reads a file.
    pub fn load(path: &Path) -> Result<Self> {
        load(path)
    }

    /// Adds a measurement, in place of an earlier one of the same thing.
    pub fn record(&mut self, new: Measurement) {
        let key = |m: &Measurement| {
            (
                m.case.clone(),
                m.rows * m.cols,
                m.rows,
                m.backend.clone(),
                m.threads,
                m.device.clone(),
            )
        };
        self.measurements.retain(|old| key(old) != key(&new));
        self.measurements.push(new);
        self.measurements.sort_by_key(key);
    }

    /// Writes a file.
    pub fn save(&self, path: &Path) -> Result<()> {
        replace(path, &(serde_json::to_string_pretty(self)? + "\n"))
    }
}

/// Reads any file of results.
pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || -> Result<T> {
        let json: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
        if json["format"].as_u64() > Some(FORMAT.into()) {
            return Err(format!("format {} is newer than this harness", json["format"]).into());
        }
        Ok(serde_json::from_value(json)?)
    };
    parse().map_err(|error| format!("{}: {error}", path.display()).into())
}

/// Writes `text` whole or not at all.
pub(crate) fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut partial =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        partial.write_all(text.as_bytes())?;
        partial.persist(path)?;
        Ok(())
    };
    write().map_err(|error| format!("{}: {error}", path.display()).into())
}
