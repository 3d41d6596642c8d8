//! The commands of `subband` and `subband-mpi`. It has no stable interface.
#![doc(hidden)]

mod args;
mod batch;
mod commands;
mod context;
mod files;
mod fingerprint;
mod interrupt;
mod report;

use std::process::ExitCode;

use clap::CommandFactory;
pub use context::Communicator;

use crate::commands::Cli;
use crate::context::Context;
use crate::fingerprint::Rerun;
use crate::report::Failure;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    #[cfg(feature = "cuda")]
    subband::Cuda::start_quickly();
    let (command, matches) = commands::parse(Cli::command()).unwrap_or_else(|error| error.exit());
    interrupt::clean_up_on_signals();
    let context = Context::alone(matches);
    finish(&context, command.run(&context))
}

/// Runs it as one rank of a cluster. Only rank 0 reports a failure.
pub fn main_on(communicator: &dyn Communicator) -> ExitCode {
    let parser = Cli::command().name("subband-mpi").arg(Rerun::flag()).after_help(commands::RANKS);
    let (command, matches) = match commands::parse(parser.clone()) {
        Ok(parsed) => parsed,
        Err(error) => {
            let _ = communicator.is_root().then(|| error.print());
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    interrupt::clean_up_on_signals();
    let context = Context::on(communicator, Rerun::of(&parser, &matches), matches);
    let mut result = command.run(&context);
    let own = result
        .as_ref()
        .copied()
        .map_err(|failure| subband::Error::Invalid(failure.parts().1.into()));
    if let Err(error) = context.barrier(own) {
        result = result.and(Err(error.into()));
    }
    let status = finish(&context, result);
    // A rank that ended with an error now could get rank 0 killed before it has spoken.
    communicator.broadcast("");
    status
}

fn finish(context: &Context<'_>, result: Result<(), Failure>) -> ExitCode {
    let Err(failure) = result else { return ExitCode::SUCCESS };
    let (status, message) = failure.parts();
    if context.is_root() {
        report::say(format_args!("error: {message}"));
    }
    ExitCode::from(status)
}
