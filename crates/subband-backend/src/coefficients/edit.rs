//! Work on coefficients, on their device. Each call plans anew.

use ndarray::{Array2, ArrayD};

use crate::device::host;
use crate::op::{Expr, Gather, Map, Reduce, Statistic};
use crate::run::runner::Scratch;
use crate::{
    Bands, Buffer, Coefficients, DType, Element, Input, Layout, Output, Plane, Program, Result,
    Span,
};

pub(super) fn map(program: &mut Program, like: Plane, formula: Expr) -> Result<Plane> {
    let plane = program.temporary_plane(like.rows, like.cols);
    program.push(Map::new([(plane, formula)])).map(|()| plane)
}

pub(super) fn reduce(program: &mut Program, statistic: Statistic, input: Plane) -> Result<Plane> {
    let number = program.temporary_plane(1, 1);
    program.push(Reduce::new(statistic, input, number)).map(|()| number)
}

/// Copies `planes` end to end into the next output.
pub(super) fn put_out(program: &mut Program, planes: &[Plane]) -> Result<()> {
    let sizes = Vec::from_iter(planes.iter().map(|plane| plane.size()));
    let outputs = program.output(planes.iter().map(|plane| plane.samples()).sum()).planes(&sizes);
    program.push(Gather::copying(planes.iter().copied().zip(outputs)))
}

/// A program whose inputs are the coefficients of `layout`, with each signal as an image of its own.
pub(super) fn program_on(layout: &Layout, dtype: DType) -> (Program, Bands<Plane>) {
    let layout = layout.itemised();
    let mut program = layout.empty_program(dtype);
    let bands = layout.planes(|samples| program.input(samples));
    (program, bands)
}

impl<T: Element> Coefficients<T> {
    pub(super) fn run(&self, program: &Program) -> Result<Vec<Box<dyn Buffer>>> {
        let mut scratch = Scratch::default();
        let outputs =
            program.outputs().map(|value| self.device.backend().allocate(program.bytes(value)));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        let mut executable = scratch.compile(&self.device, program)?;
        executable.run(
            &Vec::from_iter(self.buffers.iter().map(|buffer| Input::Buffer(&**buffer))),
            &mut Vec::from_iter(outputs.iter_mut().map(|buffer| Output::Buffer(&mut **buffer))),
            &mut scratch.0,
        )?;
        self.device.synchronize().map(|()| outputs)
    }

    /// A row of numbers for each image, from one output.
    pub(super) fn numbers(&self, buffer: &dyn Buffer) -> Result<Array2<f64>> {
        let batch = self.layout().batch();
        let numbers: ArrayD<T> = host::download(
            &self.device,
            buffer,
            Span::whole(buffer.bytes()),
            (batch, buffer.bytes() / size_of::<T>() / batch).into(),
        )?;
        Ok(numbers.mapv(Into::into).into_dimensionality().expect("it has two axes"))
    }
}
