//! The `peers` command: other libraries' DWT beside ours, on one CPU thread.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use osclet::{BiorthogonalFamily, BorderMode, DwtExecutor, Osclet};
use subband::{Cpu, Device, Extension};

use crate::Result;
use crate::cases::{Work, dwt};
use crate::results::{Journal, Measurement};
use crate::workload::{Problem, Timing, Workload, rotation, time, time_copy};

const CASE: &str = "dwt-bior4.4-forward";
const SIDE: usize = 2048;
const LEVELS: usize = 3;

const METHOD: &str = "One thread, one library after another, on random f32 data that rotates through 128 MiB. Each time \
    is the median of 11 samples. subband and PyWavelets use periodization. osclet has no such mode: its filters wrap, and \
    its lifting mirrors. subband and osclet write into buffers that already exist. PyWavelets allocates, with glibc's \
    allocator told to keep freed memory.";

/// Where the peers are, and where the results go.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// A Python that has PyWavelets
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    /// Results go to DIR/MACHINE/peers.json
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
}

/// Times each library.
pub fn run(options: &Options) -> Result<()> {
    let (device, mut journal) =
        (Cpu::new().with_threads(1).open()?, Journal::open(&options.out, "peers.json", METHOD)?);
    let problem = Problem::new(dwt("bior4.4", Extension::Periodization, (SIDE, SIDE))?)?;
    let floor_seconds = time_copy(&device, problem.picture())?;
    let mut add = |library: &str, timing: Timing| {
        journal.add(Measurement {
            floor_seconds,
            ..Measurement::new(CASE, library, "1 thread".into(), (SIDE, SIDE), timing)
        })
    };
    let mut workload = Workload::new(&device, &problem)?;
    add("subband", time(&device, || workload.call(Work::Forward))?)?;
    let filters =
        Osclet::make_biorthogonal_f32(BiorthogonalFamily::Biorthogonal4_4, BorderMode::Wrap);
    add("osclet 0.4.3, filters", time_osclet(&device, &problem, filters)?)?;
    add("osclet 0.4.3, lifting", time_osclet(&device, &problem, Osclet::make_cdf97_f32())?)?;
    let (version, timing) = time_pywavelets(options)?;
    add(&format!("PyWavelets {version}"), timing)
}

fn time_osclet(
    device: &Device,
    problem: &Problem,
    filter: Arc<dyn DwtExecutor<f32> + Send + Sync>,
) -> Result<Timing> {
    let sides: Vec<usize> =
        std::iter::successors(Some(SIDE), |&side| Some(filter.dwt_size(side).approx_length))
            .take(LEVELS + 1)
            .collect();
    let transform = Osclet::make_2d_dwt_f32(filter);
    let bands: Vec<[Vec<f32>; 4]> =
        sides[1..].iter().map(|side| [(); 4].map(|()| vec![0.0; side * side])).collect();
    let mut sets = vec![
        (problem.picture().iter().copied().collect::<Vec<_>>(), bands);
        rotation(4 * SIDE * SIDE)
    ];
    let (mut scratch, mut turns) =
        (vec![0.0; transform.required_scratch_size(SIDE, SIDE)], (0..sets.len()).cycle());
    time(device, || {
        let (picture, bands) = &mut sets[turns.next().unwrap_or(0)];
        let mut source = &picture[..];
        for ([ll, lh, hl, hh], &side) in bands.iter_mut().zip(&sides) {
            transform.execute_forward(source, side, side, ll, lh, hl, hh, &mut scratch)?;
            source = ll;
        }
        Ok(())
    })
}

fn time_pywavelets(options: &Options) -> Result<(String, Timing)> {
    let mut command = Command::new(&options.python);
    command.args(["-c", include_str!("../peers/pywavelets.py")]);
    command.args([SIDE, LEVELS, rotation(4 * SIDE * SIDE)].map(|number| number.to_string()));
    command.envs([("MALLOC_MMAP_MAX_", "0"), ("MALLOC_TRIM_THRESHOLD_", "4000000000")]);
    let output =
        command.output().map_err(|error| format!("{}: {error}", options.python.display()))?;
    if !output.status.success() {
        return Err(
            format!("PyWavelets did not run: {}", String::from_utf8_lossy(&output.stderr)).into()
        );
    }
    let (version, median, spread) = serde_json::from_slice(&output.stdout)?;
    Ok((version, Timing { median, spread }))
}
