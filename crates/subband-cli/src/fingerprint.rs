//! What an output was made from, so that a rerun on a cluster can tell whether it still holds.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;

use clap::{ArgMatches, Command, CommandFactory};
use sha2::{Digest, Sha256};

use crate::commands::Cli;

/// The options that say where a job reads, writes and runs, and not what it computes.
const PLACES: &[&str] = &[
    "paths",
    "inputs",
    "output",
    "preview",
    "points",
    "residual",
    "descriptor",
    "overwrite",
    "redo",
    "device",
    "threads",
    "memory_limit",
];
/// The options that name a file, whose content is the setting.
const FILES: &[&str] = &["kernel", "taps", "clean", "labels"];

/// What a cluster needs to resume a batch. A process alone has the default, which skips nothing.
#[derive(Default)]
pub struct Rerun {
    pub redo: bool,
    pub settings: Option<Settings>,
}

impl Rerun {
    pub fn flag() -> clap::Arg {
        let flag =
            clap::Arg::new("redo").long("redo").global(true).action(clap::ArgAction::SetTrue);
        flag.help("In a batch, also compute the outputs that are already complete")
    }

    pub fn of(parser: &Command, matches: &ArgMatches) -> Self {
        Self { redo: matches.get_flag("redo"), settings: Settings::of(parser, matches) }
    }
}

/// The release, the command and its settings.
#[derive(Clone)]
pub struct Settings(Sha256);

impl Settings {
    pub fn of(parser: &Command, matches: &ArgMatches) -> Option<Self> {
        let (name, matches) = matches.subcommand()?;
        let mut digest = Sha256::new_with_prefix(format!("{} {name}", env!("CARGO_PKG_VERSION")));
        for id in
            parser.find_subcommand(name)?.get_arguments().map(|option| option.get_id().as_str())
        {
            let values = Vec::from_iter(matches.get_raw(id).into_iter().flatten());
            if FILES.contains(&id) {
                let contents = values.into_iter().map(content).collect::<Option<Vec<_>>>()?;
                digest.update(format!("{id} {contents:?}"));
            } else if !PLACES.contains(&id) {
                digest.update(format!("{id} {values:?}"));
            }
        }
        Some(Self(digest))
    }

    /// A digest of these settings, and of the bytes of `input` whatever its name and its date.
    pub fn fingerprint(&self, input: &Path) -> Option<String> {
        let digest = self.0.clone().chain_update(content(input.as_os_str())?);
        Some(format!("{:.32x}", digest.finalize()))
    }
}

/// What tells the job that `matches` describes from any other, whatever files it runs on.
pub fn derivation(matches: &ArgMatches) -> Option<String> {
    Some(format!("{:x}", Settings::of(&Cli::command(), matches)?.0.finalize()))
}

fn content(path: &OsStr) -> Option<Vec<u8>> {
    // Opening a pipe would wait for its other end.
    Path::new(path).is_file().then_some(())?;
    let mut digest = Sha256::new();
    std::io::copy(&mut File::open(path).ok()?, &mut digest).ok()?;
    Some(digest.finalize().to_vec())
}
