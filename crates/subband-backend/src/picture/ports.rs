//! Between the rows of sources and sinks, and the flat inputs and outputs of a program.

use std::ops::Range;
use std::sync::Mutex;

use super::rows::PIECE;
use crate::{
    Band, Checks, DType, Description, Device, Error, GRAIN, HostThreads, InputPort, Inspect,
    OutputPort, Plane, Program, Result, Rows, Samples, SamplesMut, Sink, Source, read_checked,
};

/// Where each array of a description lies in the ports of a program.
#[derive(Debug, Clone)]
pub(crate) struct Addresses {
    /// The slices of a volume are stacked in one tall plane, and come with their height.
    arrays: Vec<(Option<Band>, Plane, usize)>,
    batch: usize,
}

impl Addresses {
    pub fn of(description: &Description) -> Self {
        let mut values = Program::new(description.dtype, 1);
        let (rows, cols) = (description.shape.rows(), description.shape.cols());
        let Some(layout) = &description.layout else {
            let arrays = vec![(None, values.output(rows * cols).plane(0, rows, cols), rows)];
            return Self { arrays, batch: description.shape.batch() };
        };
        let bands = layout.planes(|samples| values.output(samples));
        let arrays = bands.iter().zip(layout.sizes().iter()).map(|((band, plane), (_, size))| {
            let (rows, cols) = *size;
            (Some(band), plane.value.plane(plane.offset, plane.samples() / cols, cols), rows)
        });
        Self { arrays: arrays.collect(), batch: layout.program_batch() }
    }

    /// The samples that each port has.
    pub fn ports(&self) -> impl Iterator<Item = usize> {
        self.arrays
            .iter()
            .filter(|array| array.1.offset == 0)
            .map(|array| array.1.value.samples * self.batch)
    }

    /// The port of some rows, and their samples there.
    pub fn locate(&self, rows: &Rows) -> Result<(usize, Range<usize>)> {
        let missing = || Error::Invalid(format!("there are no {rows:?}"));
        let &(_, plane, height) =
            self.arrays.iter().find(|array| array.0 == rows.band).ok_or_else(missing)?;
        let depth = plane.rows / height;
        let at = |row: usize| {
            plane.start(rows.plane / depth) + (rows.plane % depth * height + row) * plane.cols
        };
        Ok((plane.value.index, at(rows.rows.start)..at(rows.rows.end)))
    }

    /// The rows that are `count` samples of a port from `first` on, in pieces that each have their place among those.
    fn split(&self, port: usize, first: usize, count: usize) -> Result<Vec<(Rows, Range<usize>)>> {
        let (mut done, mut pieces) = (0, Vec::new());
        while done < count {
            let at = first + done;
            let holds = |(_, plane, _): &&(Option<Band>, Plane, usize)| {
                plane.value.index == port
                    && at % plane.value.samples < plane.offset + plane.samples()
            };
            let &(band, plane, height) =
                self.arrays.iter().find(holds).expect("the arrays fill their ports");
            let start = at % plane.value.samples - plane.offset;
            let (slice, row) = (start / plane.cols / height, start / plane.cols % height);
            let number = at / plane.value.samples * (plane.rows / height) + slice;
            let rows =
                (height - row).min((count - done) / plane.cols).min(PIECE.div_ceil(plane.cols));
            if rows == 0 || !start.is_multiple_of(plane.cols) {
                return Err(Error::Unsupported(
                    "this job's strips are not rows of its arrays".into(),
                ));
            }
            let end = done + rows * plane.cols;
            pieces.push((Rows::new(band, number, row..row + rows), done..end));
            done = end;
        }
        Ok(pieces)
    }
}

/// One run of a program from a source to a sink, with every sample checked on its way in and out.
pub struct Transfer<'a> {
    /// It checks what is in memory.
    pub device: &'a Device,
    /// They read, convert and write.
    pub threads: &'a HostThreads,
    /// What is read.
    pub source: &'a dyn Source,
    /// The type that it is read as.
    pub dtype: DType,
    /// What the sink gets.
    pub result: &'a Description,
    /// It is called between pieces, and its error stops the run.
    pub check: &'a (dyn Fn() -> Result<()> + Sync),
}

/// Computes outputs from inputs, beside so many bytes that the sink will fill.
pub type Compute<'a> =
    &'a mut dyn FnMut(&[InputPort<'_>], Vec<OutputPort<'_>>, Checks<'_>, usize) -> Result<()>;

impl Transfer<'_> {
    /// Begins the sink, has `compute` fill it, and finishes it.
    pub fn run(&self, sink: &mut dyn Sink, compute: Compute<'_>) -> Result<()> {
        let description = self.source.description()?;
        let (from, to) = (&Addresses::of(&description), &Addresses::of(self.result));
        let Self { device, threads, source, dtype, result, check } = *self;
        let reader =
            |port| InputPort::Stream(Box::new(move |at, room| self.read(from, port, at, room)));
        let inputs: Vec<_> = match (source.memory(dtype), source.packed()) {
            (Some(ports), _) => ports.into_iter().map(InputPort::Memory).collect(),
            (None, Some(packed)) => vec![InputPort::Packed(packed, dtype, threads)],
            (None, None) => (0..from.ports().count()).map(reader).collect(),
        };
        let input: Inspect<'_> = &|part| {
            if Samples::from_bytes(dtype, part).all_finite() {
                return Ok(());
            }
            // This pass names the sample.
            crate::scan(source, dtype, &mut |_, _| Ok(()))
        };
        // A source that knows its extent has been searched already.
        let known = description.layout.is_none() && description.origin.extent().is_some();
        let output: Inspect<'_> =
            &|part| check_result(None, Samples::from_bytes(result.dtype, part));
        let checks = Checks { device, input: (!known).then_some(input), output };

        sink.use_threads(threads);
        sink.begin(result)?;
        let pending = sink.pending_bytes();
        if let Some(mut ports) = sink.memory() {
            if pending > 0 {
                ports.iter_mut().for_each(|port| device.backend().expect_to_fill(port));
            }
            compute(&inputs, ports.into_iter().map(OutputPort::Memory).collect(), checks, pending)?;
        } else {
            let shared = &Mutex::new(&mut *sink);
            let writer = |port: usize| {
                OutputPort::Stream(Box::new(move |at, data| {
                    self.write(
                        to,
                        port,
                        at,
                        data,
                        *shared.lock().expect("a panic has ended the run"),
                    )
                }))
            };
            compute(&inputs, (0..to.ports().count()).map(writer).collect(), checks, pending)?;
        }
        check()?;
        sink.finish()
    }

    /// Fills `room` with the bytes of an input from `at` on.
    fn read(&self, from: &Addresses, port: usize, at: usize, mut room: &mut [u8]) -> Result<()> {
        let size = self.dtype.bytes();
        let samples = room.len() / size;
        let mut pieces = Vec::new();
        for (rows, place) in from.split(port, at / size, samples)? {
            pieces.push((
                rows,
                room.split_off_mut(..place.len() * size).expect("the pieces fill it"),
            ));
        }
        // Neighbours go to one thread, since a file may have to look at a whole band before it gives any of it.
        let threads = if self.source.reads_in_parallel() { self.threads.count() } else { 1 };
        let each = pieces.len().div_ceil(threads.min(samples.div_ceil(GRAIN)).max(1));
        self.threads.each(pieces.chunks_mut(each.max(1)), |pieces| {
            pieces.iter_mut().try_for_each(|(rows, room)| {
                (self.check)()?;
                read_checked(self.source, rows, SamplesMut::from_bytes(self.dtype, room))
            })
        })
    }

    /// Gives `sink` the bytes of an output from `at` on. They come in order, so that its sums are always the same.
    fn write(
        &self,
        to: &Addresses,
        port: usize,
        at: usize,
        data: &[u8],
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let samples = Samples::from_bytes(self.result.dtype, data);
        let pieces = to.split(port, at / self.result.dtype.bytes(), samples.len())?;
        let check = |(rows, place): &(Rows, Range<usize>)| {
            check_result(rows.band, samples.slice(place.clone()))
        };
        // One thread checks each piece as it goes, and then writes it from its cache.
        let ahead = self.threads.count() > 1 && samples.len() > GRAIN;
        if ahead {
            self.threads.each(&pieces, check)?;
        }
        pieces.iter().try_for_each(|piece @ (rows, place)| {
            (self.check)()?;
            if !ahead {
                check(piece)?;
            }
            sink.write(rows, samples.slice(place.clone()))
        })
    }
}

fn check_result(band: Option<Band>, samples: Samples<'_>) -> Result<()> {
    if samples.all_finite() {
        return Ok(());
    }
    let what = band.map_or("the result".into(), |band| format!("band {band}"));
    Err(Error::NotFinite(format!(
        "{what} overflowed {}: choose a wider precision, or rescale the image",
        samples.dtype()
    )))
}
