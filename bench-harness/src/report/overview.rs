//! Every GPU case against its floor and its best peer.

use std::collections::BTreeMap;

use super::page::{Page, plain};
use super::{duration, plot};
use crate::Result;
use crate::results::{Measurement, Speed};

/// A case, its best published library, and that one's µs by the picture's rows.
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

pub(super) fn show(page: &mut Page, speed: &Speed, peers: &[Measurement]) -> Result<()> {
    let mut cases = BTreeMap::<_, Vec<&Measurement>>::new();
    for m in speed.measurements.iter().filter(|m| m.backend != "cpu") {
        cases.entry((&m.case, m.rows, m.cols)).or_default().push(m);
    }
    let (mut rows, mut table) = (Vec::new(), Vec::new());
    for (&(case, height, width), own) in &cases {
        let seconds = |backend: &str| own.iter().find(|m| m.backend == backend).map(|m| m.seconds);
        let rivals = peers.iter().filter(|m| {
            (&m.case, m.rows, m.cols, &m.device) == (case, height, width, &own[0].device)
                && m.backend != "subband"
        });
        let measured =
            rivals.map(|m| (m.backend.as_str(), m.seconds)).min_by(|a, b| a.1.total_cmp(&b.1));
        let quoted =
            QUOTED.iter().filter(|quoted| quoted.0 == case && own[0].device.contains("H100"));
        let quoted = quoted
            .flat_map(|(_, name, times)| times.iter().map(move |time| (*name, time)))
            .find(|(_, time)| time.0 == height);
        let quoted = quoted.map(|(name, time)| (name, time.1 * 1e-6));
        for ((name, time), source) in [(measured, "measured here"), (quoted, "quoted")]
            .into_iter()
            .filter_map(|(peer, source)| Some((peer?, source)))
        {
            let ours = own[0].seconds;
            table.push(vec![
                case.clone(),
                format!("{height}x{width}"),
                plain(name),
                source.into(),
                duration(time),
                duration(ours),
                format!("{:.2}", time / ours),
            ]);
        }
        let times = [
            Some(own[0].floor_seconds),
            seconds("cuda"),
            seconds("wgpu"),
            measured.map(|peer| peer.1),
            quoted.map(|peer| peer.1),
        ];
        rows.push((
            format!("{case}, {height}x{width}"),
            times.map(|time| time.map(|time| 1e6 * time)).into(),
        ));
    }
    if !rows.is_empty() {
        let kinds = ["floor", "CUDA", "wgpu", "best peer, measured here", "best peer, quoted"];
        page.svg(
            "overview",
            plot::dots(&format!("Every case on {}", page.machine), "time (µs)", &kinds, &rows)?,
        );
        page.table(
            &["case", "size", "best peer", "its figure is", "peer", "subband", "peer / subband"],
            4,
            table,
        );
    }
    Ok(())
}
