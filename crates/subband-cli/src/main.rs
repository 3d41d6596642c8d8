//! The `subband` command.

mod args;
mod batch;
mod convolve;
mod decompose;
mod denoise;
mod devices;
mod edges;
mod gabor;
mod labels;
mod pictures;
mod reconstruct;
mod segment;
mod session;
mod stream;
mod superpixels;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command, StreamCommand};

/// Why the command ends with a status other than 0.
enum Failure {
    /// Status 2.
    Usage(String),
    /// Status 1.
    Job(String),
}

impl Failure {
    fn usage(error: subband::Error) -> Self {
        Self::Usage(error.to_string())
    }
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
        Command::Dwt(args) => match args.reversible() {
            Some(reversible) => decompose::run(&reversible, &args.input),
            None => decompose::run(&args.transform(), &args.input),
        },
        Command::Swt(args) => decompose::run(&args.transform(), &args.input),
        Command::Atrous(args) => decompose::run(&args.transform(), &args.input),
        Command::Reconstruct(args) => reconstruct::run(&args),
        Command::Convolve(args) => convolve::run(&args),
        Command::Edges(args) => edges::run(&args),
        Command::Gabor(args) => gabor::run(&args),
        Command::Segment(args) => segment::run(&args),
        Command::Superpixels(args) => superpixels::run(&args),
        Command::Denoise(args) => denoise::run(&args),
        Command::Stream(StreamCommand::Denoise { options, frames }) => {
            denoise::stream(&options, &frames)
        }
        Command::Stream(StreamCommand::Edges { options, frames }) => {
            stream::run(options.operator(frames.format.white()), &frames)
        }
    };
    let (status, message) = match result {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Usage(message)) => (2, message),
        Err(Failure::Job(message)) => (1, message),
    };
    say(format_args!("error: {message}"));
    ExitCode::from(status)
}
