//! The commands of `subband` and `subband-mpi`. It has no stable interface.
#![doc(hidden)]

mod args;
mod backlog;
mod batch;
mod convolve;
mod crew;
mod decompose;
mod denoise;
mod devices;
mod edges;
mod fingerprint;
mod fuse;
mod gabor;
mod interrupt;
mod labels;
mod listing;
mod outputs;
mod pictures;
mod progress;
mod reconstruct;
mod segment;
mod session;
mod stream;
mod superpixels;

use std::process::ExitCode;
use std::rc::Rc;

use clap::CommandFactory;
pub use crew::Crew;

use crate::args::{Cli, Command, StreamCommand};
use crate::progress::say;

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

    /// The status and the message.
    fn parts(&self) -> (u8, &str) {
        match self {
            Self::Usage(message) => (2, message),
            Self::Job(message) => (1, message),
        }
    }
}

impl From<subband::Error> for Failure {
    fn from(error: subband::Error) -> Self {
        Self::Job(error.to_string())
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    match args::parse(Cli::command()) {
        Ok((command, _)) => finish(run(command)),
        Err(error) => error.exit(),
    }
}

/// Runs it as one rank of `crew`. Only rank 0 reports a failure.
pub fn main_on(crew: Rc<dyn Crew>) -> ExitCode {
    let parser = Cli::command().name("subband-mpi").arg(batch::redo_flag()).after_help(args::RANKS);
    let command = match args::parse(parser.clone()) {
        Ok((command, matches)) => {
            batch::note_rerun(&parser, &matches);
            command
        }
        Err(error) => {
            let _ = crew.leads().then(|| error.print());
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    crew::set(Some(crew.clone()));
    let alone = matches!(command, Command::Devices { .. } | Command::Stream(_));
    let mut result = if alone && !crew.leads() { Ok(()) } else { run(command) };
    let own = result
        .as_ref()
        .map_or_else(|failure| Err(subband::Error::Invalid(failure.parts().1.into())), |()| Ok(()));
    if let Err(error) = crew::meet(own) {
        result = result.and(Err(error.into()));
    }
    let status = if crew.leads() {
        finish(result)
    } else {
        result.map_or_else(|failure| failure.parts().0.into(), |()| ExitCode::SUCCESS)
    };
    // A rank that ended with an error now could get rank 0 killed before it has spoken.
    crew.announce("");
    crew::set(None);
    status
}

fn run(command: Command) -> Result<(), Failure> {
    interrupt::clean_up_on_signals();
    match command {
        Command::Devices { json } => devices::run(json),
        Command::Contourlet(args) => decompose::run(&args.transform(), &args.input),
        Command::Nsct(args) => decompose::run(&args.transform(), &args.input),
        Command::Fuse(args) => fuse::run(&args),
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
    }
}

fn finish(result: Result<(), Failure>) -> ExitCode {
    let Err(failure) = result else { return ExitCode::SUCCESS };
    let (status, message) = failure.parts();
    say(format_args!("error: {message}"));
    ExitCode::from(status)
}
