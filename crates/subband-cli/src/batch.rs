//! Which files a command reads, what it calls their results, and going on after a bad one.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use subband::{Error, io};

use crate::Failure;
use crate::backlog::{self, Ending};
use crate::crew::{self, Crew};
use crate::listing::{Kind, list, stems};
use crate::progress::{self, say};

pub struct Batch {
    items: Vec<Item>,
    /// Whether outputs name folders.
    several: bool,
    /// Canonical, so that no output can replace one.
    inputs: HashSet<PathBuf>,
}

pub struct Item {
    pub input: PathBuf,
    /// Distinct within the batch.
    stem: OsString,
}

impl Batch {
    /// A folder stands for those of its files that are of this `kind`.
    pub fn new(arguments: &[PathBuf], kind: Kind) -> Result<Self, Failure> {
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
        let inputs = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let several = arguments.len() > 1 || arguments.iter().any(|argument| argument.is_dir());
        let items = stems(&files)
            .into_iter()
            .zip(files)
            .map(|(stem, input)| Item { input, stem })
            .collect();
        Ok(Self { items, several, inputs })
    }

    /// Also keeps outputs from replacing `file`.
    pub fn sparing(mut self, file: Option<&Path>) -> Self {
        self.inputs.extend(file.and_then(|file| file.canonicalize().ok()));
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
        &self,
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
        Ok(std::fs::create_dir_all(output).map_err(|error| Error::file(output, error))?)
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
        if path.canonicalize().is_ok_and(|path| self.inputs.contains(&path)) {
            return Err(Error::file(path, "it is an input, and will not be overwritten"));
        }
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

    /// Whether a cluster may skip `item`, because an earlier run left all of `outputs` sound and newer.
    pub fn is_done<'a>(&self, item: &Item, outputs: impl IntoIterator<Item = &'a PathBuf>) -> bool {
        let changed = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let complete = |path: &PathBuf| {
            changed(path) >= changed(&item.input).or(Some(SystemTime::now()))
                && match path.extension().and_then(OsStr::to_str) {
                    Some("csv") => true,
                    Some("npz") => io::CoefficientFile::open(path).is_ok(),
                    _ => io::read(path).is_ok(),
                }
        };
        let done = self.resumes() && outputs.into_iter().all(complete);
        if done {
            say(format_args!(
                "{}: skipped, since its output is complete; --redo computes it again",
                item.input.display()
            ));
        }
        done
    }

    pub fn resumes(&self) -> bool {
        self.several && crew::current().is_some() && !REDO.load(Ordering::Relaxed)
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
            let result = job(state, item);
            crew.as_deref().into_iter().for_each(crew::dismiss);
            return result.map_err(|error| Failure::Job(named(item, error)));
        }

        let crew = crew::current();
        crew.iter().try_for_each(|crew| self.check_same(&**crew))?;
        let (result, failed) = backlog::behind(|hand_over| {
            let mut attempt = |number: usize| {
                let item = &self.items[number];
                let (result, mut ending) = Ending::of(|| job(state, item));
                let result = result.or_else(|error| match error {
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

static REDO: AtomicBool = AtomicBool::new(false);

pub fn redo_flag() -> clap::Arg {
    let flag = clap::Arg::new("redo").long("redo").global(true).action(clap::ArgAction::SetTrue);
    flag.help("In a batch, also compute the outputs that are already complete")
}

pub fn note_redo(matches: &clap::ArgMatches) {
    REDO.store(matches.get_flag("redo"), Ordering::Relaxed);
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
