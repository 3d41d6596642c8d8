//! What the harness writes. No test here judges a time.

use std::path::Path;
use std::process::Command;

use bench_harness::report;
use bench_harness::results::Speed;

#[test]
fn the_report_is_made_from_the_stored_results() {
    let results = Path::new(env!("CARGO_MANIFEST_DIR")).join("../results");
    let stored = std::fs::read_to_string(results.join("README.md")).unwrap();
    assert!(stored == report::render(&results).unwrap(), "it is stale: run `bench-harness report`");
}

#[test]
fn a_run_adds_to_the_results_and_replaces_its_own() {
    let out = tempfile::tempdir().unwrap();
    let speed = |case: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bench-harness"));
        command
            .args(["speed", case, "--device", "cpu", "--threads", "1", "--size", "40x24", "--out"])
            .arg(out.path());
        command.output().unwrap().status.code()
    };
    assert_eq!(
        ["dwt-haar", "dwt-haar-inverse", "nonsense"].map(speed),
        [Some(0), Some(0), Some(2)]
    );
    let machine = out.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let measurements = Speed::load(&machine.join("speed.json")).unwrap().measurements;
    let found: Vec<_> = measurements
        .iter()
        .map(|m| (m.case.as_str(), m.backend.as_str(), m.threads, m.rows, m.cols))
        .collect();
    assert_eq!(
        found,
        [("dwt-haar-forward", "cpu", 1, 40, 24), ("dwt-haar-inverse", "cpu", 1, 40, 24)]
    );
}
