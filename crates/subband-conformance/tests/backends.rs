//! The suite on every backend of this machine.

use subband_conformance::devices::{skip, subjects};
use subband_conformance::run_suite;

fn conforms(backend: &str) {
    // In a shared pool, the CPU's checks would wait while lavapipe compiles on one core.
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    for subject in subjects(backend) {
        match subject.device {
            Ok(device) => {
                let report = pool.install(|| run_suite(&device, subject.precisions, ""));
                assert!(
                    report.failures.is_empty(),
                    "{}:\n{}",
                    subject.name,
                    report.failures.join("\n")
                );
                assert!(report.passed > 200, "{}: only {} checks ran", subject.name, report.passed);
            }
            Err(reason) => return skip(backend, reason),
        }
    }
}

#[test]
fn cpu() {
    conforms("cpu");
}

#[test]
fn cuda() {
    conforms("cuda");
}

#[test]
fn wgpu() {
    conforms("wgpu");
}
