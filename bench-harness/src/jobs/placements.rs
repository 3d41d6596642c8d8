//! Where *CUDA Contourlet* keeps its data, around the same direct convolutions.

use subband::backend::op::{Dense, Op};
use subband::backend::{Buffer, Executable, Input, Output, Plane, Program, Role, Span, Value};
use subband::ndarray::{Array2, ArrayView2};
use subband::{
    Coefficients, ContourletMethod, Convolution, ConvolutionMethod, ConvolutionMode, Cpu, DType,
    Device, Layout, Plan, Strips,
};

use super::{Figures, peak, strips};
use crate::Result;
use crate::cases::{Size, Work, short_filters};
use crate::workload::{Problem, TOLERANCE, Workload, check, noise, time};

/// All but the first run everything except the convolutions on the CPU.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Placement {
    /// The image goes to the device once, and the bands come back.
    Resident,
    /// Each convolution's input goes there, and its result comes back.
    Hybrid,
    /// The kernel reads and writes pinned host memory.
    Mapped,
    /// Each pixel's neighbourhood is sent on its own, as many at once as fit the limit.
    Neighbourhoods,
    /// Horizontal strips that fit the limit.
    Strips,
}

/// From host inputs to host outputs.
type Stage = Box<dyn FnMut(&[&[f32]], &mut [Vec<f32>]) -> Result<()>>;

impl Placement {
    pub const ALL: [Self; 5] =
        [Self::Resident, Self::Hybrid, Self::Mapped, Self::Neighbourhoods, Self::Strips];
}

/// The forward transform of resident data by `method`.
pub fn resident(device: &Device, size: Size, method: ContourletMethod) -> Result<Figures> {
    let problem = Problem::new(Layout::new(short_filters().with_method(method), size)?)?;
    let mut workload = Workload::new(device, &problem)?;
    let timing = time(device, || workload.call(Work::Forward))?;
    Ok(Figures::resident(timing, workload.scratch_bytes()))
}

/// The forward transform from host memory to host memory. Only the last two placements heed `limit`.
pub fn run(device: &Device, size: Size, placement: Placement, limit: usize) -> Result<Figures> {
    let layout = Layout::new(short_filters().with_method(ContourletMethod::Direct), size)?;
    let (picture, program) = (noise(size), layout.forward_program(DType::F32)?);
    let mut values: Vec<Vec<f32>> =
        program.values().iter().map(|value| vec![0.0; value.samples]).collect();
    values[0] = picture.iter().copied().collect();
    let (mut call, peak) = peak::watch(device, || {
        let mut call = chain(stages(device, &program, placement, limit)?);
        call(&mut values).map(|()| call)
    })?;
    let exact: Coefficients<f32> =
        Plan::new(&Cpu::new().open()?, Layout::new(short_filters(), size)?).forward(&picture)?;
    let found = program.outputs().flat_map(|value| values[value.index].clone());
    let exact = layout.bands().map(|band| exact.band(band)).collect::<subband::Result<Vec<_>>>()?;
    let [found, exact] = [Vec::from_iter(found), exact.into_iter().flatten().collect()]
        .map(subband::ndarray::Array1::from);
    check("the transform", &found, &exact, TOLERANCE)?;
    let floor = strips::pinned_copy_seconds(device, 4 * (picture.len() + layout.coefficients()))?;
    Ok(Figures {
        peak_bytes: Some(peak),
        ..Figures::new(time(device, || call(&mut values))?, floor, 0)
    })
}

/// Runs stages in turn, each on the values that it reads and writes.
fn chain(
    mut stages: Vec<([Vec<Value>; 2], Stage)>,
) -> impl FnMut(&mut [Vec<f32>]) -> Result<()> + use<> {
    move |values| {
        stages.iter_mut().try_for_each(|([reads, writes], stage)| {
            let mut outputs: Vec<_> =
                writes.iter().map(|value| std::mem::take(&mut values[value.index])).collect();
            stage(
                &Vec::from_iter(reads.iter().map(|value| &values[value.index][..])),
                &mut outputs,
            )?;
            writes.iter().zip(outputs).for_each(|(value, output)| values[value.index] = output);
            Ok(())
        })
    }
}

fn stages(
    device: &Device,
    program: &Program,
    placement: Placement,
    limit: usize,
) -> Result<Vec<([Vec<Value>; 2], Stage)>> {
    if placement == Placement::Resident {
        return Ok(vec![(
            [program.inputs().collect(), program.outputs().collect()],
            copied(device, program, false)?,
        )]);
    }
    let cpu = Cpu::new().open()?;
    let stage = |op: &Op| {
        let (alone, values) = alone(op)?;
        let stage = match (op, placement) {
            (Op::Dense(op), Placement::Neighbourhoods) => neighbourhoods(device, op, limit)?,
            (Op::Dense(op), Placement::Strips) => in_strips(device, op, limit)?,
            (Op::Dense(_), _) => copied(device, &alone, placement == Placement::Mapped)?,
            _ => on_host(cpu.backend().compile(&alone)?),
        };
        Ok((values, stage))
    };
    program.ops().iter().map(stage).collect()
}

/// A program of `op` alone, and the values that became its inputs and its outputs.
fn alone(op: &Op) -> Result<(Program, [Vec<Value>; 2])> {
    let (mut program, mut op, writes) = (Program::new(DType::F32, 1), op.clone(), op.writes());
    let planes: Vec<&mut Plane> = match &mut op {
        Op::Resize(op) => vec![&mut op.input, &mut op.output],
        Op::Dense(op) => vec![&mut op.input, &mut op.output],
        Op::Separable(op) => op
            .bands
            .iter_mut()
            .chain([&mut op.image])
            .chain(op.base.as_mut().map(|base| &mut base.plane))
            .collect(),
        Op::Lift(op) => op
            .nodes
            .iter_mut()
            .flat_map(|node| node.children.iter_mut().chain([&mut node.parent]))
            .collect(),
        Op::Gather(op) => op
            .sheets
            .iter_mut()
            .flat_map(|sheet| sheet.inputs.iter_mut().chain([&mut sheet.output]))
            .collect(),
        other => return Err(format!("a contourlet has no op '{}'", other.name()).into()),
    };
    let mut renamed: Vec<[Value; 2]> = Vec::new();
    for plane in planes {
        let old = plane.value;
        if !renamed.iter().any(|known| known[0] == old) {
            renamed.push([
                old,
                if writes.contains(plane) {
                    program.output(old.samples)
                } else {
                    program.input(old.samples)
                },
            ]);
        }
        plane.value = renamed.iter().find(|known| known[0] == old).map_or(old, |known| known[1]);
    }
    program.push(op)?;
    let side = |read: bool| {
        renamed
            .iter()
            .filter(|[_, new]| matches!(new.role, Role::Input(_)) == read)
            .map(|[old, _]| *old)
            .collect()
    };
    Ok((program, [side(true), side(false)]))
}

fn on_host(mut executable: Box<dyn Executable>) -> Stage {
    Box::new(move |inputs, outputs| {
        let inputs = inputs.iter().map(|input| Input::Host(bytemuck::cast_slice(input)));
        let outputs =
            outputs.iter_mut().map(|output| Output::Host(bytemuck::cast_slice_mut(output)));
        Ok(executable.run(&Vec::from_iter(inputs), &mut Vec::from_iter(outputs), &mut [])?)
    })
}

/// Copies in, runs `program`, and copies out. Its buffers are on the device, or `mapped` from the host.
fn copied(device: &Device, program: &Program, mapped: bool) -> Result<Stage> {
    let (backend, mut executable) = (device.backend(), device.backend().compile(program)?);
    let allocate =
        |bytes| if mapped { backend.allocate_pinned(bytes) } else { backend.allocate(bytes) };
    let buffers = |sizes: Vec<usize>| {
        sizes.into_iter().map(allocate).collect::<subband::Result<Vec<Box<dyn Buffer>>>>()
    };
    let mut sources = buffers(program.inputs().map(|value| program.bytes(value)).collect())?;
    let mut sinks = buffers(program.outputs().map(|value| program.bytes(value)).collect())?;
    let mut scratch = buffers(executable.scratch().to_vec())?;
    Ok(Box::new(move |inputs, outputs| {
        for (source, input) in sources.iter_mut().zip(inputs) {
            source.write(Span::whole(source.bytes()), bytemuck::cast_slice(input))?;
        }
        executable.run(
            &Vec::from_iter(sources.iter().map(|source| Input::Buffer(&**source))),
            &mut Vec::from_iter(sinks.iter_mut().map(|sink| Output::Buffer(&mut **sink))),
            &mut scratch,
        )?;
        for (sink, output) in sinks.iter().zip(outputs) {
            sink.read(Span::whole(sink.bytes()), bytemuck::cast_slice_mut(output))?;
        }
        Ok(())
    }))
}

/// `op` reads nothing outside its input. Each neighbourhood is a column, which a filter one tap wide sums.
fn neighbourhoods(device: &Device, op: &Dense, limit: usize) -> Result<Stage> {
    let (op, cols) = (op.clone(), op.output.cols);
    let (taps, rows) =
        (op.taps.len(), (limit / (4 * (op.taps.len() + 1) * cols)).clamp(1, op.output.rows));
    let (mut program, pixels) = (Program::new(DType::F32, 1), rows * cols);
    let (columns, sums) = (
        program.input(taps * pixels).plane(0, taps, pixels),
        program.output(pixels).plane(0, 1, pixels),
    );
    program.push(Dense::new(columns, sums, op.taps.clone(), 1, [0, 0]))?;
    let (mut stage, mut columns, mut sums) =
        (copied(device, &program, false)?, vec![0.0; taps * pixels], [vec![0.0; pixels]]);
    Ok(Box::new(move |inputs, outputs| {
        for (top, part) in (0..).step_by(rows).zip(outputs[0].chunks_mut(pixels)) {
            for (n, line) in columns.chunks_mut(cols).enumerate() {
                let (tap, row) = (n / rows, (top + n % rows).min(op.output.rows - 1));
                line.copy_from_slice(
                    &inputs[0][(row + tap / op.width) * op.input.cols + tap % op.width..][..cols],
                );
            }
            stage(&[&columns], &mut sums)?;
            part.copy_from_slice(&sums[0][..part.len()]);
        }
        Ok(())
    }))
}

fn in_strips(device: &Device, op: &Dense, limit: usize) -> Result<Stage> {
    let kernel =
        Array2::from_shape_vec((op.height(), op.width), op.taps.iter().rev().copied().collect())?;
    let convolution = Convolution::new(&kernel)
        .with_mode(ConvolutionMode::Valid)
        .with_method(ConvolutionMethod::Direct);
    let (mut strips, size) = (Strips::new(device).with_limit(limit), op.input.size());
    Ok(Box::new(move |inputs, outputs| {
        outputs[0] = strips
            .apply(&convolution, &ArrayView2::from_shape(size, inputs[0])?)?
            .into_raw_vec_and_offset()
            .0;
        Ok(())
    }))
}
