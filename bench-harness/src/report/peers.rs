//! Other libraries beside subband.

use super::page::{Page, plain};
use super::stored::Machine;
use super::{duration, speed};
use crate::results::Measurement;

/// A case, its best published library, and that one's µs by the image's rows.
type Quote = (&'static str, &'static str, &'static [(usize, f64)]);

/// These were timed elsewhere on an H100, on resident data as CUDA graphs.
const QUOTED: &[Quote] = &[
    ("atrous-roundtrip", "CuPy kernels", &[(512, 22.9), (2048, 315.0), (8192, 4779.0)]),
    (
        "contourlet-default-forward",
        "ContourletNet, tuned",
        &[(512, 1123.0), (2048, 2638.0), (8192, 30257.0)],
    ),
    (
        "contourlet-default-inverse",
        "ContourletNet, tuned",
        &[(512, 1204.0), (2048, 2806.0), (8192, 32268.0)],
    ),
    ("dwt-bior4.4-forward", "PDWT", &[(512, 16.4), (2048, 54.9), (8192, 744.0)]),
    ("dwt-haar-forward", "PDWT", &[(512, 4.0), (2048, 17.8), (8192, 242.0)]),
    ("gabor-fine", "cuFFT with fused kernels", &[(256, 51.4), (2048, 2517.0)]),
    ("slic", "gSLICr, which does not connect", &[(1080, 2410.0)]),
    ("swt-bior4.4-roundtrip", "PDWT", &[(512, 62.8), (2048, 664.0), (8192, 10109.0)]),
];

/// One of our times, and the best peer's for the same work.
pub(super) struct Comparison<'a> {
    pub ours: &'a Measurement,
    pub peer: &'a str,
    pub seconds: f64,
}

impl Comparison<'_> {
    /// Above 1, subband is the faster.
    pub fn gain(&self) -> f64 {
        self.seconds / self.ours.seconds
    }
}

fn is_ours(row: &Measurement) -> bool {
    row.backend.starts_with("subband")
}

/// What sets a row apart from its case's plain forward call: whether it inverts, and whether its channels are last.
pub(super) fn variant(row: &Measurement) -> (bool, bool) {
    let inverse = row.backend.contains("inverse") || row.backend.contains("transpose");
    (inverse, row.backend.contains("channels_last"))
}

/// The fastest peer of those in `rows` that did the same work as `ours`.
pub(super) fn measured<'a>(
    ours: &'a Measurement,
    rows: &'a [Measurement],
) -> Option<Comparison<'a>> {
    let work = |row: &'a Measurement| (&row.case, row.rows, row.cols, &row.device, variant(row));
    let peers = rows.iter().filter(|row| !is_ours(row) && work(row) == work(ours));
    let best = peers.min_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
    Some(Comparison { ours, peer: &best.backend, seconds: best.seconds })
}

pub(super) fn quoted(ours: &Measurement) -> Option<Comparison<'_>> {
    let (_, peer, times) = QUOTED.iter().find(|quote| quote.0 == ours.case)?;
    let (_, microseconds) = times.iter().find(|time| time.0 == ours.rows)?;
    let applies = ours.backend == "cuda" && ours.device.contains("H100");
    applies.then_some(Comparison { ours, peer, seconds: microseconds * 1e-6 })
}

/// Each of our rows that a peer was timed beside.
pub(super) fn all_measured(machine: &Machine) -> Vec<Comparison<'_>> {
    let rows = machine.peer_rows();
    rows.iter().filter(|row| is_ours(row)).filter_map(|ours| measured(ours, rows)).collect()
}

pub(super) fn all_quoted(machine: &Machine) -> Vec<Comparison<'_>> {
    machine.speed_rows().iter().filter_map(quoted).collect()
}

pub(super) fn show(page: &mut Page, machine: &Machine) {
    if let Some(peers) = &machine.peers {
        page.heading("Beside other libraries");
        page.say(format!("`bench-harness peers`. {}", peers.method));
        let mut rows = Vec::from_iter(&peers.measurements);
        rows.sort_by_key(|row| (&row.case, row.rows * row.cols, &row.device));
        let cells = |row: &Measurement| {
            let best = measured(row, &peers.measurements).filter(|_| is_ours(row));
            vec![
                row.case.clone(),
                speed::size(row),
                plain(&row.device),
                plain(&row.backend),
                duration(row.seconds),
                best.map(|best| format!("{:.1}", best.gain())).unwrap_or_default(),
            ]
        };
        let head = ["case", "size", "device", "library", "time", "best peer / subband"];
        page.table(&head, 4, rows.into_iter().map(cells));
    }
    let quotes = all_quoted(machine);
    if !quotes.is_empty() {
        page.heading("Beside quoted times");
        page.say("These peers were timed on another H100, on resident data and as CUDA graphs.");
        let cells = |one: &Comparison<'_>| {
            let (case, gain) = (one.ours.case.clone(), format!("{:.1}", one.gain()));
            let [theirs, ours] = [one.seconds, one.ours.seconds].map(duration);
            vec![case, speed::size(one.ours), plain(one.peer), theirs, ours, gain]
        };
        let head = ["case", "size", "peer", "its time", "subband", "peer / subband"];
        page.table(&head, 3, quotes.iter().map(cells));
    }
}
