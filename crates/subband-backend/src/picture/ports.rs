//! Between the rows of sources and sinks, and the flat inputs and outputs of a program.

use std::ops::Range;
use std::sync::Mutex;

use super::rows::PIECE;
use crate::device::host::check_finite;
use crate::{
    Band, DType, Description, Device, Error, InputPort, OutputPort, Plane, Program, Result, Rows,
    Samples, SamplesMut, Sink, Source, read_checked, with_samples,
};

/// Where each array of a description lies in the ports of a program.
#[derive(Debug, Clone)]
pub(crate) struct Addresses(Vec<(Option<Band>, Plane)>);

impl Addresses {
    pub fn of(description: &Description) -> Self {
        let mut values = Program::new(description.dtype, 1);
        let (rows, cols) = (description.shape.rows(), description.shape.cols());
        Self(match &description.layout {
            Some(layout) => {
                let bands = layout.planes(|samples| values.output(samples));
                bands.iter().map(|(band, &plane)| (Some(band), plane)).collect()
            }
            None => vec![(None, values.output(rows * cols).plane(0, rows, cols))],
        })
    }

    /// The samples that each port has for one plane of the batch.
    pub fn ports(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter(|array| array.1.offset == 0).map(|array| array.1.value.samples)
    }

    /// The port of some rows, and their samples there.
    pub fn locate(&self, rows: &Rows) -> Result<(usize, Range<usize>)> {
        let missing = || Error::Invalid(format!("there are no {rows:?}"));
        let &(_, plane) = self.0.iter().find(|array| array.0 == rows.band).ok_or_else(missing)?;
        let at = |row: usize| plane.start(rows.plane) + row * plane.cols;
        Ok((plane.value.index, at(rows.rows.start)..at(rows.rows.end)))
    }

    /// Gives `visit` the rows that are `count` samples of a port from `first` on, each piece with its place among those.
    fn split(
        &self,
        port: usize,
        (first, count): (usize, usize),
        mut visit: impl FnMut(&Rows, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        while done < count {
            let at = first + done;
            let holds = |(_, plane): &&(Option<Band>, Plane)| {
                plane.value.index == port
                    && at % plane.value.samples < plane.offset + plane.samples()
            };
            let &(band, plane) = self.0.iter().find(holds).expect("the arrays fill their ports");
            let start = at % plane.value.samples - plane.offset;
            let row = start / plane.cols;
            let rows =
                (plane.rows - row).min((count - done) / plane.cols).min(PIECE.div_ceil(plane.cols));
            if rows == 0 || !start.is_multiple_of(plane.cols) {
                return Err(Error::Unsupported(
                    "this job's strips are not rows of its arrays".into(),
                ));
            }
            let end = done + rows * plane.cols;
            visit(&Rows::new(band, at / plane.value.samples, row..row + rows), done..end)?;
            done = end;
        }
        Ok(())
    }
}

/// One run of a program from a source to a sink, with every sample checked on its way in and out.
pub struct Transfer<'a> {
    /// Its threads check what is in memory.
    pub device: &'a Device,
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
    &'a mut dyn FnMut(&[InputPort<'_>], Vec<OutputPort<'_>>, usize) -> Result<()>;

impl Transfer<'_> {
    /// Begins the sink, has `compute` fill it, and finishes it.
    pub fn run(&self, sink: &mut dyn Sink, compute: Compute<'_>) -> Result<()> {
        let description = self.source.description()?;
        let (from, to) = (&Addresses::of(&description), &Addresses::of(self.result));
        let Self { source, dtype, check, .. } = *self;
        let reader = |port: usize| {
            InputPort::Stream(Box::new(move |at, bytes| {
                let mut samples = SamplesMut::from_bytes(dtype, bytes);
                let span = (at / dtype.bytes(), samples.as_samples().len());
                from.split(port, span, |rows, place| {
                    check()?;
                    read_checked(source, rows, samples.slice(place))
                })
            }))
        };
        let inputs: Vec<_> = match source.memory(dtype) {
            Some(ports) => {
                // A source that knows its extent has been searched already.
                let known = description.layout.is_none() && description.origin.extent().is_some();
                if !known && !ports.iter().all(|port| self.is_finite(dtype, port)) {
                    crate::scan(source, dtype, &mut |_, _| Ok(()))?;
                }
                ports.into_iter().map(InputPort::Memory).collect()
            }
            None => (0..from.ports().count()).map(reader).collect(),
        };

        sink.begin(self.result)?;
        let (pending, dtype) = (sink.pending_bytes(), self.result.dtype);
        if let Some(mut ports) = sink.memory() {
            if pending > 0 {
                ports.iter_mut().for_each(|port| self.device.backend().expect_to_fill(port));
            }
            compute(
                &inputs,
                ports.iter_mut().map(|port| OutputPort::Memory(port)).collect(),
                pending,
            )?;
            if !ports.iter().all(|port| self.is_finite(dtype, port)) {
                return Err(overflow(None, dtype));
            }
        } else {
            let shared = &Mutex::new(&mut *sink);
            let writer = |port: usize| {
                OutputPort::Stream(Box::new(move |at, bytes| {
                    let samples = Samples::from_bytes(dtype, bytes);
                    to.split(port, (at / dtype.bytes(), samples.len()), |rows, place| {
                        check()?;
                        let samples = samples.slice(place);
                        if !samples.all_finite() {
                            return Err(overflow(rows.band, dtype));
                        }
                        shared.lock().expect("a panic has ended the run").write(rows, samples)
                    })
                }))
            };
            compute(&inputs, (0..to.ports().count()).map(writer).collect(), pending)?;
        }
        check()?;
        sink.finish()
    }

    fn is_finite(&self, dtype: DType, bytes: &[u8]) -> bool {
        let share_out =
            |parts, work: &(dyn Fn(usize) + Sync)| self.device.backend().share_out(parts, work);
        with_samples!(Samples::from_bytes(dtype, bytes), |all| check_finite(all, &[], share_out)
            .is_ok())
    }
}

fn overflow(band: Option<Band>, dtype: DType) -> Error {
    let what = band.map_or("the result".into(), |band| format!("band {band}"));
    Error::NotFinite(format!(
        "{what} overflowed {dtype}: choose a wider precision, or rescale the picture"
    ))
}
