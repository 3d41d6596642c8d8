//! One file's turn in a batch.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use subband::io::{self, AtomicFile, FileSink, PictureFile};
use subband::{
    Channels, Error, InMemory, Job, Origin, Result, SampleType, Session, Sink, Source, Summary,
    Workers,
};

use super::Item;
use super::listing::stem;
use super::outcome::Outcome;
use super::outputs::Outputs;
use crate::args::{Inputs, Shared};
use crate::files::has_extension;
use crate::fingerprint::derivation;

/// What all the files of a batch share.
#[derive(Clone, Copy)]
pub(super) struct Common<'a> {
    pub outputs: &'a Outputs,
    pub options: &'a Shared,
    pub matches: &'a ArgMatches,
}

pub struct Task<'a> {
    common: Common<'a>,
    /// The type that its results are asked to have, once its input is open.
    sample_type: Option<SampleType>,
    item: &'a Item,
    session: &'a mut Session,
    workers: Option<&'a mut dyn Workers>,
    /// Outputs that have this fingerprint need not be made again.
    fingerprint: Option<&'a str>,
    pub(super) targets: Vec<PathBuf>,
    pub(super) outcome: Outcome,
    /// Where and how its last job ran, for its summary.
    pub place: String,
}

impl<'a> Task<'a> {
    pub(super) fn new(
        common: Common<'a>,
        item: &'a Item,
        session: &'a mut Session,
        workers: Option<&'a mut dyn Workers>,
        fingerprint: Option<&'a str>,
    ) -> Self {
        Self {
            common,
            sample_type: None,
            item,
            session,
            workers,
            fingerprint,
            targets: Vec::new(),
            outcome: Outcome::default(),
            place: String::new(),
        }
    }

    pub fn input(&self) -> &'a Path {
        &self.item.input
    }

    /// Its input's name, which is distinct within the batch.
    pub fn stem(&self) -> &'a OsStr {
        &self.item.stem
    }

    /// Adds a line for standard error.
    pub fn say(&mut self, line: impl Display) {
        self.outcome.lines.push(line.to_string());
    }

    /// Adds a line for standard output.
    pub fn answer(&mut self, line: impl Display) {
        self.outcome.answers.push(line.to_string());
    }

    /// Says the usual summary, with `what` after the outputs.
    pub fn summarise(&mut self, picture: &PictureFile, outputs: impl Display, what: impl Display) {
        let line = format!(
            "{} ({}) -> {outputs}{what} {}",
            self.input().display(),
            picture.shape(),
            self.place
        );
        self.say(line);
    }

    /// Opens an image, with a note if it may be misread.
    pub fn open(&mut self, path: &Path, inputs: &Inputs) -> Result<PictureFile> {
        let picture = inputs.open(path)?;
        if let [pages, rows, cols @ (1 | 2 | 4)] = picture.shape().dims()[..]
            && picture.origin().channels() == Channels::Stack
        {
            self.say(format_args!(
                "note: {} is read as {pages} pages of {rows}x{cols}; a colour array has exactly 3 channels",
                path.display()
            ));
        }
        self.meet(path, &picture.origin());
        Ok(picture)
    }

    /// Takes note of how an input is stored, and says what its reader remarked.
    pub fn meet(&mut self, path: &Path, origin: &Origin) {
        self.sample_type = self.sample_type.or(self.common.options.sample_type(origin));
        for remark in &origin.metadata().remarks {
            self.say(format_args!("note: {}: {remark}", path.display()));
        }
    }

    /// The extension that a batch gives such a result.
    pub fn extension(&self, result: &Origin) -> &'static str {
        io::extension(result, self.sample_type)
    }

    /// `file`, with the type that was asked for.
    pub fn typed(&self, file: FileSink) -> Result<FileSink> {
        match self.sample_type {
            Some(sample_type) => file.with_type(sample_type),
            None => Ok(file),
        }
    }

    /// Where its result goes. `extension` is used if `output` is a folder.
    pub fn target(&mut self, output: &Path, extension: &str) -> Result<PathBuf> {
        let name = [&self.item.stem, OsStr::new(extension)].join(OsStr::new("."));
        let typed = !self.common.outputs.is_folder(output);
        let path = if typed { output.to_owned() } else { output.join(name) };
        self.common.outputs.claim(&path, &self.targets, typed)?;
        self.targets.push(path.clone());
        Ok(path)
    }

    /// [`Self::target`], if `output` was asked for.
    pub fn optional_target(
        &mut self,
        output: &Option<PathBuf>,
        extension: &str,
    ) -> Result<Option<PathBuf>> {
        output.as_ref().map(|output| self.target(output, extension)).transpose()
    }

    /// Whether a cluster may skip it, because an earlier run made all of `outputs` from this input and these settings.
    pub fn is_done<'b>(&mut self, outputs: impl IntoIterator<Item = &'b PathBuf>) -> bool {
        let signed =
            |own| outputs.into_iter().all(|path| io::signature(path).as_deref() == Some(own));
        let done = self.fingerprint.is_some_and(signed);
        if done {
            let input = self.input().display();
            self.say(format_args!(
                "{input}: skipped, since its output is complete; --redo computes it again"
            ));
        }
        done
    }

    pub fn run(
        &mut self,
        job: &dyn Job,
        source: &dyn Source,
        sink: &mut dyn Sink,
    ) -> Result<Summary> {
        let summary = match &mut self.workers {
            Some(workers) => self.session.run_on(*workers, job, source, sink),
            None => self.session.run(job, source, sink),
        }?;
        let place = summary.place.as_ref().map(|(device, dtype)| format!("in {dtype} on {device}"));
        self.place = place.unwrap_or_default();
        match (self.workers.as_ref().map(|workers| workers.count()), summary.parts) {
            (Some(ranks), parts @ 1..) => {
                self.place +=
                    &format!(", as {parts} part(s) on {} of {ranks} rank(s)", parts.min(ranks));
                self.place.extend(
                    summary.uncut.map(|why| format!("; it is not cut into strips, since {why}")),
                );
            }
            _ if summary.strips > 1 => self.place += &format!(", in {} strips", summary.strips),
            _ => {}
        }
        if summary.holes > 0 {
            self.place += &format!(", around {} missing samples", summary.holes);
        }
        for remark in &summary.remarks {
            self.say(format_args!("note: {remark}"));
        }
        Ok(summary)
    }

    /// Runs a job whose result goes to the file `path`, and perhaps `also` to another sink.
    pub fn run_to(
        &mut self,
        job: &dyn Job,
        source: &dyn Source,
        path: &Path,
        also: Option<&mut dyn Sink>,
    ) -> Result<Summary> {
        let mut file = self.typed(io::create(path)?.uncommitted())?;
        if let Some(derivation) =
            has_extension(path, &["dcm"]).then(|| derivation(self.common.matches)).flatten()
        {
            file = file.with_derivation(derivation);
        }
        let summary = self.run_to_both(job, source, Some(&mut file), also)?;
        self.keep(path, file);
        Ok(summary)
    }

    /// Whether its input is a DICOM series, and `output` a folder for a new one.
    pub fn gives_series(&self, output: &Path) -> bool {
        self.input().is_dir() && self.common.outputs.is_folder(output)
    }

    /// Runs a job on a DICOM series, and writes a new one into `folder`, with the names that a batch of its slices would have.
    pub fn run_to_series(
        &mut self,
        job: &dyn Job,
        source: &dyn Source,
        folder: &Path,
        also: Option<&mut dyn Sink>,
    ) -> Result<Summary> {
        let mut volume = InMemory::default();
        let summary = self.run_to_both(job, source, Some(&mut volume), also)?;
        std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
        let mut place = |old: &Path| {
            let path = folder.join([stem(old), OsStr::new("dcm")].join(OsStr::new(".")));
            self.common.outputs.claim(&path, &[], false)?;
            self.targets.push(path.clone());
            Ok(path)
        };
        // A series may have more files than can be open at once, so none waits for the others.
        let mut keep = |_: &Path, file: AtomicFile| file.sign("").and_then(|()| file.commit());
        let (origin, derivation) = (volume.description()?.origin, derivation(self.common.matches));
        let storage = (self.sample_type, derivation.as_deref());
        let written = io::write_slices(folder, (&volume, &origin), storage, &mut place, &mut keep)?;
        written
            .warnings(folder)
            .iter()
            .for_each(|warning| self.say(format_args!("note: {warning}")));
        Ok(summary)
    }

    /// Runs a job whose result goes to each of two sinks that is there.
    pub fn run_to_both(
        &mut self,
        job: &dyn Job,
        source: &dyn Source,
        first: Option<&mut dyn Sink>,
        second: Option<&mut dyn Sink>,
    ) -> Result<Summary> {
        match (first, second) {
            (Some(first), Some(second)) => self.run(job, source, &mut subband::Tee(first, second)),
            (Some(only), None) => self.run(job, source, only),
            (None, Some(only)) => self.run(job, source, only),
            (None, None) => Ok(Summary::default()),
        }
    }

    /// Writes an image that is in memory to `file`, which is for `path`.
    pub fn store(
        &mut self,
        path: &Path,
        file: FileSink,
        picture: &dyn Source,
        origin: &Origin,
    ) -> Result<()> {
        let mut file = file.uncommitted();
        file.use_threads(&self.session.host_threads()?);
        file.store(picture, origin)?;
        self.keep(path, file);
        Ok(())
    }

    /// Has a finished file take its name with the others, once they are all there.
    pub fn keep(&mut self, path: &Path, sink: FileSink) {
        if let Some([black, white]) = sink.written().rescaled {
            self.say(format_args!(
                "note: {} shows {black:?} as black and {white:?} as white; .tif and .npy keep the values",
                path.display()
            ));
        }
        for warning in sink.written().warnings(path) {
            self.say(format_args!("note: {warning}"));
        }
        self.outcome.files.extend(sink.into_file());
    }

    pub fn keep_table(&mut self, table: AtomicFile) {
        self.outcome.files.push(table);
    }
}
