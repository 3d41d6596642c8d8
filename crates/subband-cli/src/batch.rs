//! Which files a command reads, what it calls their results, and going on after a bad one.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::OnceLock;

use subband::{Error, io};

use crate::Failure;
use crate::args::Shared;
use crate::backlog::{self, Ending};
use crate::crew::{self, Crew};
use crate::fingerprint::Settings;
use crate::listing::{Kind, list, stems};
use crate::outputs::Outputs;
use crate::progress::{self, say};

pub struct Batch {
    items: Vec<Item>,
    /// Whether outputs name folders.
    several: bool,
    outputs: Outputs,
}

pub struct Item {
    pub input: PathBuf,
    /// Distinct within the batch.
    stem: OsString,
    /// Of the input and the settings, once a cluster has asked. It is taken before the input is read.
    fingerprint: OnceCell<Option<String>>,
}

impl Item {
    fn all(files: Vec<PathBuf>) -> Vec<Self> {
        let stems = stems(&files).into_iter();
        stems
            .zip(files)
            .map(|(stem, input)| Self { input, stem, fingerprint: OnceCell::new() })
            .collect()
    }
}

impl Batch {
    /// A folder stands for those of its files that are of this `kind`.
    pub fn new(arguments: &[PathBuf], kind: Kind, options: &Shared) -> Result<Self, Failure> {
        let mut files = Vec::new();
        for argument in arguments {
            if !argument.exists() && argument.to_string_lossy().parse::<u8>().is_ok() {
                return Err(Failure::Usage(format!(
                    "there is no file {}: a list of numbers takes commas, as in 4,3,2",
                    argument.display()
                )));
            }
            files.extend(if argument.is_dir() {
                list(argument, kind)?
            } else {
                vec![argument.clone()]
            });
        }
        let mut outputs = Outputs::new(options.overwrite);
        files.iter().for_each(|file| outputs.spare(file));
        let several = arguments.len() > 1 || arguments.iter().any(|argument| argument.is_dir());
        Ok(Self { items: Item::all(files), several, outputs })
    }

    /// Also keeps outputs from replacing `file`.
    pub fn sparing(mut self, file: Option<&Path>) -> Self {
        file.into_iter().for_each(|file| self.outputs.spare(file));
        self
    }

    /// As one job on all its files, which are returned too.
    pub fn joined(mut self) -> (Self, Vec<PathBuf>) {
        let inputs = self.items.iter().map(|item| item.input.clone()).collect();
        self.items.truncate(1);
        (Self { several: false, ..self }, inputs)
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Makes sure that `output` can take the results, before any is computed. `check` judges the
    /// name of a single file.
    pub fn prepare(
        &mut self,
        output: &Path,
        check: impl Fn(&Path) -> subband::Result<()>,
    ) -> Result<(), Failure> {
        if !self.is_folder(output) {
            check(output).map_err(Failure::usage)?;
            return match output
                .parent()
                .filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
            {
                Some(folder) => {
                    Err(Error::file(output, format!("there is no folder {}", folder.display()))
                        .into())
                }
                None => Ok(()),
            };
        }
        if !output.is_dir() && check(output).is_ok() {
            return Err(Failure::Usage(format!(
                "{}: a batch needs a folder for its output, not a file",
                output.display()
            )));
        }
        std::fs::create_dir_all(output).map_err(|error| Error::file(output, error))?;
        self.leave_out_results(output);
        Ok(())
    }

    /// A batch that writes beside its inputs finds its last run's results among them, under their inputs' stems.
    fn leave_out_results(&mut self, folder: &Path) {
        let is_there = |file: &&PathBuf| {
            file.parent().is_some_and(|own| {
                same_file::is_same_file(Path::new(".").join(own), folder).unwrap_or(false)
            })
        };
        let mut files = Vec::from_iter(self.items.iter().map(|item| item.input.clone()));
        let (signed, originals): (Vec<_>, Vec<_>) =
            files.iter().filter(is_there).cloned().partition(|file| io::signature(file).is_some());
        let taken: HashSet<_> = stems(&originals).into_iter().collect();
        let results: HashSet<_> = signed
            .into_iter()
            .filter(|file| file.file_stem().is_some_and(|stem| taken.contains(stem)))
            .collect();
        if !results.is_empty() {
            results.iter().for_each(|file| self.outputs.release(file));
            files.retain(|file| !results.contains(file));
            self.items = Item::all(files);
        }
    }

    fn is_folder(&self, output: &Path) -> bool {
        self.several
            || output.is_dir()
            || output.to_string_lossy().ends_with(std::path::is_separator)
    }

    /// Where `item`'s result goes. `extension` is used if `output` is a folder.
    pub fn target(&self, item: &Item, output: &Path, extension: &str) -> subband::Result<PathBuf> {
        let name = [&item.stem, OsStr::new(extension)].join(OsStr::new("."));
        let path = if self.is_folder(output) { output.join(name) } else { output.to_owned() };
        self.outputs.claim(&item.input, &path, !self.is_folder(output))?;
        Ok(path)
    }

    /// [`Self::target`], if `output` was asked for.
    pub fn optional_target(
        &self,
        item: &Item,
        output: &Option<PathBuf>,
        extension: &str,
    ) -> subband::Result<Option<PathBuf>> {
        output.as_ref().map(|output| self.target(item, output, extension)).transpose()
    }

    /// The ranks that work on its one picture together.
    pub fn together(&self) -> Option<Rc<dyn Crew>> {
        crew::current().filter(|_| !self.several)
    }

    /// What the results of `item` are made from. Only a cluster's batch asks, since that reads the input once more.
    fn fingerprint<'a>(&self, item: &'a Item) -> Option<&'a str> {
        let settings = RERUN.get()?.settings.as_ref().filter(|_| self.several)?;
        item.fingerprint.get_or_init(|| settings.fingerprint(&item.input)).as_deref()
    }

    /// Whether a cluster may skip `item`, because an earlier run made all of `outputs` from this input and these settings.
    pub fn is_done<'a>(&self, item: &Item, outputs: impl IntoIterator<Item = &'a PathBuf>) -> bool {
        let done = RERUN.get().is_some_and(|rerun| !rerun.redo)
            && self.fingerprint(item).is_some_and(|own| {
                outputs.into_iter().all(|path| io::signature(path).as_deref() == Some(own))
            });
        if done {
            say(format_args!(
                "{}: skipped, since its output is complete; --redo computes it again",
                item.input.display()
            ));
        }
        done
    }

    /// Runs `job` on each item. One that fails is reported, and the rest still run.
    pub fn run(&self, mut job: impl FnMut(&Item) -> subband::Result<()>) -> Result<(), Failure> {
        self.run_with(None, &mut (), |(), item| job(item))
    }

    /// [`Self::run`], where the other ranks `follow` rank 0 through a single picture.
    pub fn run_with<S>(
        &self,
        follow: Option<Follow<'_, S>>,
        state: &mut S,
        mut job: impl FnMut(&mut S, &Item) -> subband::Result<()>,
    ) -> Result<(), Failure> {
        crew::meet(Ok(()))?;
        let named = |item: &Item, error: Error| {
            let name = format!("{}: ", item.input.display());
            match error {
                Error::File { .. } | Error::Unavailable(_) => error.to_string(),
                Error::OutOfMemory(why) if why.starts_with(&name) => why,
                _ => format!("{name}{error}"),
            }
        };
        if let [item] = &self.items[..]
            && !self.several
        {
            let crew = crew::current();
            if let Some(crew) = crew.as_deref().filter(|crew| !crew.leads()) {
                follow.map_or_else(
                    || drop(crew.announce("")),
                    |follow| follow(crew, state, &item.input),
                );
                return Ok(());
            }
            let (result, mut ending) = Ending::of(|| job(state, item));
            let result = result.and_then(|()| ending.sign("")).and_then(|()| ending.place_files());
            ending.speak();
            crew.as_deref().into_iter().for_each(crew::dismiss);
            return result.map_err(|error| Failure::Job(named(item, error)));
        }

        let crew = crew::current();
        crew.iter().try_for_each(|crew| self.check_same(&**crew))?;
        let (result, failed) = backlog::behind(|hand_over| {
            let mut attempt = |number: usize| {
                let item = &self.items[number];
                let fingerprint = self.fingerprint(item).unwrap_or_default();
                let (result, mut ending) = Ending::of(|| job(state, item));
                let result =
                    result.and_then(|()| ending.sign(fingerprint)).or_else(|error| match error {
                        // A broken device would fail every file, and be the first to ask for the next.
                        Error::Unavailable(_) | Error::Device(_) => Err(error),
                        _ => {
                            ending.fail(named(item, error));
                            Ok(())
                        }
                    });
                hand_over(ending);
                result
            };
            match &crew {
                Some(crew) => crew.share(self.len(), &mut attempt),
                None => progress::over(self.len(), attempt),
            }
        });
        result?;
        let failed = crew.map_or(failed, |crew| crew.sum(failed));
        if failed == 0 {
            Ok(())
        } else {
            Err(Failure::Job(format!("{failed} of {} files failed", self.len())))
        }
    }

    fn check_same(&self, crew: &dyn Crew) -> subband::Result<()> {
        let own = format!("{:?}", Vec::from_iter(self.items.iter().map(|item| &item.input)));
        let differs = || {
            Error::Invalid("it sees other files than rank 0: a batch needs a shared folder".into())
        };
        crew.agree((crew.announce(&own) == own).then_some(()).ok_or_else(differs))
    }
}

type Follow<'a, S> = &'a dyn Fn(&dyn Crew, &mut S, &Path);

/// What a cluster needs to resume a batch.
struct Rerun {
    redo: bool,
    settings: Option<Settings>,
}

static RERUN: OnceLock<Rerun> = OnceLock::new();

pub fn redo_flag() -> clap::Arg {
    let flag = clap::Arg::new("redo").long("redo").global(true).action(clap::ArgAction::SetTrue);
    flag.help("In a batch, also compute the outputs that are already complete")
}

pub fn note_rerun(parser: &clap::Command, matches: &clap::ArgMatches) {
    RERUN.get_or_init(|| Rerun {
        redo: matches.get_flag("redo"),
        settings: Settings::of(parser, matches),
    });
}

/// Case does not matter.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

pub fn check_table_path(path: &Path) -> subband::Result<()> {
    if has_extension(path, &["csv"]) {
        return Ok(());
    }
    Err(Error::file(path, "a table's name must end in .csv"))
}

/// The outputs that were asked for, for a summary.
pub fn listed(paths: [&Option<PathBuf>; 2]) -> String {
    Vec::from_iter(paths.into_iter().flatten().map(|path| path.display().to_string())).join(", ")
}
