//! Which files a command reads, what it calls their results, and going on after a bad one.

mod files;
mod listing;
mod outcome;
mod outputs;
mod task;
mod write_behind;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use subband::{Error, Session, Workers, io};
use task::Common;
pub use task::Task;

use self::files::Files;
use self::listing::{list, stem, stems};
use self::outputs::Outputs;
use crate::args::Shared;
use crate::context::{Communicator, Context};
use crate::files::Kind;
use crate::report::{self, Failure};

pub struct Batch<'a> {
    context: &'a Context<'a>,
    options: &'a Shared,
    items: Vec<Item>,
    outputs: Outputs,
    /// Its only argument, while that folder may yet turn out to be one DICOM series.
    folder: Option<PathBuf>,
}

struct Item {
    input: PathBuf,
    /// It is distinct within the batch.
    stem: OsString,
}

/// What a command does with each file.
type Work<'a> = &'a (dyn Fn(&mut Task<'_>) -> subband::Result<()> + Sync);

impl Item {
    fn all(files: Vec<PathBuf>) -> Vec<Self> {
        let stems = stems(&files).into_iter();
        stems.zip(files).map(|(stem, input)| Self { input, stem }).collect()
    }
}

impl<'a> Batch<'a> {
    /// A folder stands for those of its files that are of this `kind`.
    pub fn new(
        context: &'a Context<'a>,
        arguments: &[PathBuf],
        kind: Kind,
        options: &'a Shared,
    ) -> Result<Self, Failure> {
        let mut files = Vec::new();
        for argument in arguments {
            if !argument.exists() && argument.to_string_lossy().parse::<u8>().is_ok() {
                return Err(Failure::Usage(format!(
                    "there is no file {}: a list of numbers takes commas, as in 4,3,2",
                    argument.display()
                )));
            }
            files.extend(if argument.is_dir() {
                list(context, argument, kind)?
            } else {
                vec![argument.clone()]
            });
        }
        let several = arguments.len() > 1 || arguments.iter().any(|argument| argument.is_dir());
        let mut outputs = Outputs::new(options.overwrite, several);
        files.iter().for_each(|file| outputs.spare(file));
        let folder = arguments.first().filter(|_| several && arguments.len() == 1).cloned();
        Ok(Self { context, options, items: Item::all(files), outputs, folder })
    }

    /// Also keeps outputs from replacing `file`.
    pub fn sparing(mut self, file: Option<&Path>) -> Self {
        if let Some(file) = file {
            self.outputs.spare(file);
        }
        self
    }

    /// As one job on all its files, which are returned too. Among several `arguments`, a DICOM series is one image.
    pub fn joined(mut self, arguments: &[PathBuf]) -> (Self, Vec<PathBuf>) {
        let series = Vec::from_iter(
            arguments.iter().filter(|own| arguments.len() > 1 && io::has_dicom(own)),
        );
        let picture = |Item { input, .. }: &Item| {
            let folder = series.iter().find(|folder| input.parent() == Some(folder));
            folder.map_or(input, |folder| folder).clone()
        };
        let mut inputs = Vec::from_iter(self.items.iter().map(picture));
        inputs.dedup_by(|next, kept| next == kept && next.is_dir());
        self.items.truncate(1);
        (self.outputs.several, self.folder) = (false, None);
        (self, inputs)
    }

    /// With `dims` of 3, a folder of DICOM slices among the `arguments` is one volume, wherever its result goes.
    pub fn in_dims(mut self, dims: usize, arguments: &[PathBuf]) -> Self {
        let mut inputs = Vec::from_iter(self.items.iter().map(|item| item.input.clone()));
        for folder in arguments.iter().filter(|own| dims == 3 && io::has_dicom(own)) {
            let is_within = |input: &PathBuf| input.parent() == Some(folder);
            let Some(first) = inputs.iter().position(is_within) else { continue };
            // Files of several frames are volumes themselves.
            if io::open(&inputs[first]).is_ok_and(|own| own.origin().channels().is_stack()) {
                continue;
            }
            inputs.retain(|input| !is_within(input));
            inputs.insert(first, folder.clone());
        }
        self.items = Item::all(inputs);
        self
    }

    /// Makes sure that `output` can take the results, before any is computed. `check` judges the
    /// name of a single file.
    pub fn prepare(
        &mut self,
        output: Option<&Path>,
        check: fn(&Path) -> subband::Result<()>,
    ) -> Result<(), Failure> {
        let Some(output) = output else { return Ok(()) };
        // A folder that is to give one file is one image.
        if let Some(series) = self
            .folder
            .take()
            .filter(|own| !output.is_dir() && check(output).is_ok() && io::has_dicom(own))
            && !output.to_string_lossy().ends_with(std::path::is_separator)
        {
            (self.items, self.outputs.several) = (Item::all(vec![series]), false);
        }
        if !self.outputs.is_folder(output) {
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
        let results: HashSet<_> =
            signed.into_iter().filter(|file| taken.contains(stem(file))).collect();
        if !results.is_empty() {
            results.iter().for_each(|file| self.outputs.release(file));
            files.retain(|file| !results.contains(file));
            self.items = Item::all(files);
        }
    }

    /// Runs `work` on each file. One that fails is reported, and the rest still run.
    pub fn run(&self, work: Work<'_>) -> Result<(), Failure> {
        self.context.barrier(Ok(()))?;
        let session = || self.options.session(self.context.selector()).expecting(self.items.len());
        match (&self.items[..], self.context.communicator) {
            ([item], Some(communicator)) if !self.outputs.several => {
                let result = communicator.cooperate(&mut session(), &mut |workers| {
                    self.run_one(item, session(), Some(workers), work)
                });
                result.map_err(|error| Failure::Job(named(item, error)))
            }
            ([item], None) if !self.outputs.several => self
                .run_one(item, session(), None, work)
                .map_err(|error| Failure::Job(named(item, error))),
            _ => self.run_each(session(), work),
        }
    }

    fn common(&self) -> Common<'_> {
        Common { outputs: &self.outputs, options: self.options, matches: &self.context.matches }
    }

    fn run_one(
        &self,
        item: &Item,
        session: Session,
        workers: Option<&mut dyn Workers>,
        work: Work<'_>,
    ) -> subband::Result<()> {
        let (bar, update) = report::job_bar();
        let mut session = session.with_progress(update);
        let mut task =
            Task::new(self.common(), item, &mut session, workers.map(|workers| workers as _), None);
        let result = work(&mut task);
        let mut outcome = task.outcome;
        let result = result.and_then(|()| outcome.sign("")).and_then(|()| outcome.commit());
        bar.finish_and_clear();
        outcome.speak();
        result
    }

    fn run_each(&self, mut session: Session, work: Work<'_>) -> Result<(), Failure> {
        let (items, rerun) = (&self.items[..], &self.context.rerun);
        let files = Files { items, common: self.common(), rerun, work };
        let failed = match self.context.communicator {
            Some(communicator) => {
                self.check_same(communicator)?;
                communicator.sum(files.run_shared(&mut session, communicator)?)
            }
            None => files.run(&mut session)?,
        };
        match failed {
            0 => Ok(()),
            failed => Err(Failure::Job(format!("{failed} of {} files failed", items.len()))),
        }
    }

    fn check_same(&self, communicator: &dyn Communicator) -> subband::Result<()> {
        let own = format!("{:?}", Vec::from_iter(self.items.iter().map(|item| &item.input)));
        let differs = || {
            Error::Invalid("it sees other files than rank 0: a batch needs a shared folder".into())
        };
        communicator.agree((communicator.broadcast(&own) == own).then_some(()).ok_or_else(differs))
    }
}

/// The error's message, which names a file once.
fn named(item: &Item, error: Error) -> String {
    let name = format!("{}: ", item.input.display());
    match error {
        Error::File { .. } | Error::Unavailable(_) => error.to_string(),
        Error::OutOfMemory(why) if why.starts_with(&name) => why,
        _ => format!("{name}{error}"),
    }
}
