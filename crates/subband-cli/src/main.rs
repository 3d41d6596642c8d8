//! The `subband` command.

mod args;
mod batch;
mod decompose;
mod devices;
mod reconstruct;
mod session;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};

/// Why the command ends with a status other than 0.
enum Failure {
    /// Status 2.
    Usage(String),
    /// Status 1.
    Job(String),
}

impl From<subband::Error> for Failure {
    fn from(error: subband::Error) -> Self {
        Self::Job(error.to_string())
    }
}

/// A line on standard error. Unlike `eprintln!`, it survives a closed pipe.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Devices { json } => devices::run(json),
        Command::Contourlet(args) => decompose::run(&args.transform(), &args.input),
        Command::Pyramid(args) => decompose::run(&args.transform(), &args.input),
        Command::Dfb(args) => decompose::run(&args.transform(), &args.input),
        Command::Reconstruct(args) => reconstruct::run(&args),
    };
    let (status, message) = match result {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Usage(message)) => (2, message),
        Err(Failure::Job(message)) => (1, message),
    };
    say(format_args!("error: {message}"));
    ExitCode::from(status)
}
