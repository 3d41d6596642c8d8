//! Records the commit, since the binary may run on a host with no repository.

use std::process::Command;

fn git(args: &[&str]) -> Option<String> {
    let output =
        Command::new("git").args(args).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    let commit = git(&["describe", "--always", "--dirty", "--exclude=*"]);
    println!("cargo::rustc-env=SUBBAND_COMMIT={}", commit.as_deref().unwrap_or("unknown"));
    let log = git(&["rev-parse", "--git-path", "logs/HEAD"]);
    for path in
        log.iter().map(String::as_str).chain(["src", "../crates", "../kernels", "../shaders"])
    {
        println!("cargo::rerun-if-changed={path}");
    }
}
