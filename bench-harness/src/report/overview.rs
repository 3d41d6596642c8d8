//! The first page: the wins, the losses, and what became of each paper's findings.

use std::collections::{BTreeMap, BTreeSet};

use super::page::{Page, plain};
use super::peers::{self, Comparison};
use super::stored::Machine;
use super::{Chapter, duration, speed};
use crate::experiments::denoisers;
use crate::results::Measurement;

/// The peers' cases that most users would ask about, each with its rows and its name in plain words.
const HEADLINES: [(&str, usize, &str); 8] = [
    ("contourlet-default-forward", 8192, "contourlet, 28 bands"),
    ("nsct-forward", 2048, "NSCT"),
    ("dwt-bior4.4-forward", 8192, "`bior4.4` DWT"),
    ("torch-maps-haar", 14, "Haar of 65536 feature maps"),
    ("convolve-33x33", 2048, "convolution with 33x33 taps"),
    ("dwt-bior4.4-forward", 2048, "`bior4.4` DWT"),
    ("gabor", 512, "Gabor features"),
    ("slic", 1080, "superpixels"),
];

/// The file of each row, by its commit.
fn commits(machines: &[Machine]) -> BTreeMap<&str, Vec<&str>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (commit, file) in machines.iter().flat_map(Machine::commits) {
        files.entry(commit).or_default().push(file);
    }
    files
}

/// Says so, if the rows were not all measured at one commit, and where the odd ones are.
pub(super) fn mixed_commits(machines: &[Machine]) -> Option<String> {
    let mut commits = Vec::from_iter(commits(machines));
    commits.sort_by_key(|(_, files)| std::cmp::Reverse(files.len()));
    let ((usual, rows), others) = commits.split_first().filter(|(_, rest)| !rest.is_empty())?;
    let others = others.iter().map(|(commit, files)| {
        let names = Vec::from_iter(BTreeSet::from_iter(files.iter().copied())).join(" and ");
        format!("{} in {names} of {}", files.len(), plain(commit))
    });
    let (usual, others) = (plain(usual), Vec::from_iter(others).join(", "));
    Some(format!("The rows are of different commits: {} of {usual}, {others}.", rows.len()))
}

fn wins(page: &mut Page, machine: &Machine) {
    let quoted = peers::all_quoted(machine).into_iter().map(|one| (one, " (quoted)"));
    let all =
        Vec::from_iter(peers::all_measured(machine).into_iter().map(|one| (one, "")).chain(quoted));
    let mut rows = Vec::new();
    for (case, height, name) in HEADLINES {
        let of_case =
            all.iter().filter(|(one, _)| one.ours.case == case && one.ours.rows == height);
        let forward = of_case.filter(|(one, _)| peers::variant(one.ours) == (false, false));
        // Of several devices or settings, the one that takes subband longest is shown.
        let slowest = forward.max_by(|a, b| a.0.ours.seconds.total_cmp(&b.0.ours.seconds));
        if let Some((one, source)) = slowest.filter(|(one, _)| one.gain() >= 1.0) {
            rows.push(vec![
                format!("{name}, {}", speed::size(one.ours)),
                if one.ours.device.contains("thread") { "one thread" } else { "CUDA" }.into(),
                format!("{}{source}", plain(one.peer)),
                duration(one.ours.seconds),
                format!("{:.1}×", one.gain()),
            ]);
        }
    }
    if !rows.is_empty() {
        page.heading("Wins");
        page.table(&["job", "on", "best peer", "subband", "faster by"], 3, rows);
        if let Some(win) = machine.record("denoisers").and_then(denoisers::against_bm3d) {
            page.say(win);
        }
    }
}

fn named(row: &Measurement) -> String {
    format!("`{}` at {}", row.case, speed::size(row))
}

/// A sentence on the row of `backend` that is the largest multiple of `baseline`.
fn worst(
    rows: &[Measurement],
    backend: &str,
    baseline: impl Fn(&Measurement) -> Option<f64>,
    sentence: impl Fn(f64, String) -> String,
) -> Option<String> {
    let own = rows.iter().filter(|row| row.backend == backend);
    let mut multiples =
        Vec::from_iter(own.filter_map(|row| Some((row.seconds / baseline(row)?, row))));
    multiples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (most, row) = multiples.last()?;
    let median = multiples[multiples.len() / 2].0;
    Some(sentence(median, format!("{most:.1} times for {}", named(row))))
}

fn losses(page: &mut Page, machine: &Machine) {
    let (measured, quoted) = (peers::all_measured(machine), peers::all_quoted(machine));
    let lost = |one: &&Comparison<'_>| one.gain() < 1.0;
    let mut lines = Vec::from_iter(measured.iter().chain(&quoted).filter(lost).map(|one| {
        let (case, peer, loss) = (named(one.ours), plain(one.peer), one.gain().recip());
        format!("{case} takes {loss:.2} times as long as by {peer}.")
    }));
    let compared = measured.len() + quoted.len();
    if compared > 0 {
        lines.insert(0, format!("A peer is faster in {} of {compared} timed cases.", lines.len()));
    }
    lines.extend(machine.record("denoisers").and_then(denoisers::against_the_quickest));
    let rows = machine.speed_rows();
    let floor =
        |row: &Measurement| Some(row.floor_seconds).filter(|_| !row.case.starts_with("placement-"));
    let on_cuda = |row: &Measurement| {
        let key = (row.case.as_str(), row.rows, row.cols, "cuda");
        let twin = rows.iter().find(|one| (&*one.case, one.rows, one.cols, &*one.backend) == key);
        twin.map(|one| one.seconds)
    };
    lines.extend(worst(rows, "cuda", floor, |median, most| {
        format!("CUDA's median case takes {median:.1} times its floor. The worst is {most}.")
    }));
    lines.extend(worst(rows, "cpu", floor, |median, most| {
        format!("The CPU's takes {median:.1} times its floor. The worst is {most}.")
    }));
    lines.extend(worst(rows, "wgpu", on_cuda, |median, most| {
        format!("wgpu's takes {median:.1} times as long as CUDA's. The worst is {most}.")
    }));
    if !lines.is_empty() {
        page.heading("Losses");
        page.say(Vec::from_iter(lines.iter().map(|line| format!("- {line}"))).join("\n"));
    }
}

pub(super) fn page(machines: &[Machine], papers: &[(&Chapter, Page)]) -> Page {
    let mut page = Page::new("Results", machines.len() > 1);
    let commit = match mixed_commits(machines) {
        Some(warning) => format!("**{warning}**"),
        None => String::from_iter(commits(machines).iter().map(|(commit, rows)| {
            format!("All {} rows were measured at commit {}.", rows.len(), plain(commit))
        })),
    };
    page.say(format!("`bench-harness report` makes these pages from the JSON files beside them. {commit} **[Speed](speed.md)** has every case, whole command and peer."));
    for machine in machines {
        page.machine.clone_from(&machine.name);
        let parts =
            ["cuda:0", "nvidia driver", "processor", "cpu"].into_iter().filter_map(|part| {
                let names = Vec::from_iter(machine.hardware(part).into_iter().map(plain));
                (!names.is_empty()).then(|| format!("{part}: {}", names.join(" or ")))
            });
        page.say(format!("The machine: {}.", Vec::from_iter(parts).join("; ")));
        wins(&mut page, machine);
        losses(&mut page, machine);
    }
    page.say("## The five papers");
    let row = |(chapter, paper): &(&Chapter, Page)| {
        let claims = |verdict: bool| {
            let found = paper.findings.iter().filter(|(_, holds)| *holds == verdict);
            Vec::from_iter(found.map(|(claim, _)| *claim)).join("; ")
        };
        vec![format!("[{}]({}.md)", chapter.title, chapter.file), claims(true), claims(false)]
    };
    page.table(&["page", "still holds", "does not hold"], 3, papers.iter().map(row));
    page
}
