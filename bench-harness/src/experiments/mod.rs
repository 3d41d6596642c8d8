//! The `reproduce` command: the papers' experiments.

mod cluster;
mod record;

use std::path::PathBuf;

pub(crate) use record::Record;

use self::record::Log;
use crate::Result;

pub(crate) struct Experiment {
    pub name: &'static str,
    method: &'static str,
    run: fn(&Options, &mut Log) -> Result<()>,
    /// Its tables.
    pub report: fn(&Record) -> String,
}

pub(crate) const ALL: &[Experiment] = &[cluster::EXPERIMENT];

/// Which experiments, and where the results go.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// The experiments [default: all]
    #[arg(value_name = "EXPERIMENT", value_parser = Vec::from_iter(ALL.iter().map(|one| one.name)))]
    experiments: Vec<String>,
    /// Small sizes and few repeats, to see that everything runs
    #[arg(long)]
    quick: bool,
    /// Results go to DIR/MACHINE/EXPERIMENT.json
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
}

/// Runs the experiments, and saves each result as it comes.
pub fn run(options: &Options) -> Result<()> {
    let wanted = |one: &&Experiment| {
        options.experiments.is_empty() || options.experiments.iter().any(|name| name == one.name)
    };
    ALL.iter()
        .filter(wanted)
        .try_for_each(|one| (one.run)(options, &mut Log::open(&options.out, one.name, one.method)?))
}
