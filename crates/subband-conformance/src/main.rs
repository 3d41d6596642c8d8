//! The suite as one binary, for a GPU host with no Rust: `subband-conformance BACKEND [FILTER]`.

use std::process::ExitCode;

use subband_conformance::{devices, run_suite};

fn main() -> ExitCode {
    let mut args = std::env::args().skip(1);
    let (subjects, filter) =
        (devices::subjects(&args.next().unwrap_or_default()), args.next().unwrap_or_default());
    if subjects.is_empty() {
        eprintln!("usage: subband-conformance cpu|cuda|wgpu [part of the checks' names]");
        return ExitCode::from(2);
    }
    let mut sound = true;
    for subject in subjects {
        match subject.device {
            Ok(device) => {
                let report = run_suite(&device, subject.precisions, &filter);
                report.failures.iter().for_each(|failure| println!("{failure}"));
                println!(
                    "{} on {}: {} passed, {} failed",
                    subject.name,
                    device.info().name,
                    report.passed,
                    report.failures.len()
                );
                sound &= report.failures.is_empty() && report.passed > 0;
            }
            Err(reason) => {
                println!("{}: {reason}", subject.name);
                sound = false;
            }
        }
    }
    if sound { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
