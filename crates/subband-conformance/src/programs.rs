//! A backend against the interpreter, on random inputs, with NaN in its outputs and scratch.

use subband_backend::op::{Direction, Resize, Separable};
use subband_backend::{
    Buffer, DType, Device, Input, Layout, Output, Program, Real, Result, Shape, Span, Transform,
};
use subband_signal::{Bank, Boundary, DirectionalFilter, PyramidFilter};
use subband_transforms::{Contourlet, DirectionalBank, Pyramid};

use crate::{Outcome, compare, interpret};

/// Extra samples after each buffer, which must stay as they are.
const GUARD: usize = 64;

/// Every case, with its name.
pub fn cases(dtype: DType) -> Vec<(String, Program)> {
    let mut cases = Cases { dtype, all: Vec::new() };
    cases.transforms().and_then(|()| cases.bare_ops()).expect("the cases are valid programs");
    cases.all
}

struct Cases {
    dtype: DType,
    all: Vec<(String, Program)>,
}

impl Cases {
    fn add(&mut self, transform: impl Transform, shape: impl Into<Shape>) -> Result<()> {
        let layout = Layout::new(transform, shape)?;
        self.all.push((format!("forward {layout:?}"), layout.forward_program(self.dtype)?));
        self.all.push((format!("inverse {layout:?}"), layout.inverse_program(self.dtype)?));
        Ok(())
    }

    fn transforms(&mut self) -> Result<()> {
        use DirectionalFilter::{Cdf53, Cdf97, Haar, Pkva, Pkva6, Pkva8};
        // Filters longer than the picture, widths that are not multiples of 4, and several strips.
        for &filter in PyramidFilter::ALL {
            for shape in [(1, 1, 1), (2, 6, 10), (1, 36, 536)] {
                self.add(Pyramid::new(2).with_filter(filter), shape)?;
                self.add(Contourlet::new([0]).with_pyramid(filter), shape)?;
            }
        }
        for &filter in DirectionalFilter::ALL {
            let bank = |depth| DirectionalBank::new(depth).with_filter(filter);
            for (depth, shape) in [
                (1, (1, 1, 1)),
                (1, (2, 10, 14)),
                (2, (1, 3, 17)),
                (4, (1, 8, 8)),
                (3, (3, 20, 12)),
                (5, (1, 48, 80)),
            ] {
                self.add(bank(depth), shape)?;
            }
            self.add(bank(4).with_boundary(Boundary::Periodic), (40, 24))?;
        }
        // Large enough for tiles that no cut of the torus crosses.
        for (filter, depth, shape) in [
            (Pkva, 3, (200, 328)),
            (Pkva6, 4, (448, 304)),
            (Cdf97, 4, (296, 424)),
            (Haar, 3, (256, 256)),
            (Cdf53, 1, (130, 210)),
        ] {
            self.add(DirectionalBank::new(depth).with_filter(filter), shape)?;
        }
        self.add(
            DirectionalBank::new(2).with_filter(Pkva6).with_boundary(Boundary::Periodic),
            (146, 202),
        )?;
        self.add(DirectionalBank::new(6).with_filter(Pkva8), (64, 96))?;
        self.add(DirectionalBank::new(6).with_filter(Cdf53), (160, 96))?;
        // Every way that a pyramid step is fused with lifting.
        for (pyramid, directional) in [
            (PyramidFilter::Cdf53, Cdf97),
            (PyramidFilter::Cdf97, Cdf97),
            (PyramidFilter::Burt, Cdf53),
        ] {
            let contourlet = |depths: &[usize]| {
                Contourlet::new(depths).with_pyramid(pyramid).with_directional(directional)
            };
            for shape in [
                (1, 2, 2),
                (2, 30, 30),
                (1, 232, 232),
                (1, 20, 248),
                (1, 118, 14),
                (1, 308, 520),
                (2, 266, 130),
            ] {
                self.add(contourlet(&[2]), shape)?;
            }
            self.add(contourlet(&[3, 2]).with_boundary(Boundary::Periodic), (24, 1100))?;
        }
        self.add(Contourlet::default(), (3, 37, 53))?;
        self.add(Contourlet::default(), (72, 72))?;
        self.add(Contourlet::new([1, 0, 3]).with_directional(Pkva6), (150, 7, 5))
    }

    /// Ops as no transform uses them: lopsided filters, and planes at odd offsets.
    fn bare_ops(&mut self) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        for (channels, taps, first) in [(1, 1, 0), (1, 4, 3), (2, 2, 0), (2, 7, -6)] {
            for direction in [Direction::Split, Direction::Merge] {
                let filters = (0..channels)
                    .map(|_| (0..taps).map(|_| random.f64() - 0.5).collect())
                    .collect();
                let mut program = Program::new(self.dtype, 2);
                let sizes = vec![(9, 131); channels * channels];
                let (image, bands) = if direction == Direction::Split {
                    let low = program.output(9 * 131).planes(&sizes[..1]);
                    let details = if channels == 2 {
                        program.output(3 * 9 * 131).planes(&sizes[1..])
                    } else {
                        Vec::new()
                    };
                    (program.input(5001).plane(3, 18, 262), [low, details].concat())
                } else {
                    let low = program.input(5001).plane(5, 9, 131);
                    let details = if channels == 2 {
                        program.input(5001).planes(&sizes[1..])
                    } else {
                        Vec::new()
                    };
                    (program.output(18 * 262).plane(0, 18, 262), [vec![low], details].concat())
                };
                program.push(Separable::new(
                    direction,
                    Bank::new(filters, first)?,
                    image,
                    bands,
                ))?;
                self.all.push((
                    format!("separable {direction:?} {channels}x{taps} from {first}"),
                    program,
                ));
            }
        }
        // Pyramid steps just within and just beyond what a GPU fuses.
        for reaches in [[0, 0], [3, 2], [2, 5], [6, 1]] {
            let [down, up] = reaches.map(|reach: i32| {
                Bank::new(
                    vec![(-reach..=reach).map(|n| 1.0 / f64::from(2 + n.abs())).collect()],
                    -reach,
                )
            });
            let mut program = Program::new(self.dtype, 1);
            let image = program.input(12 * 260).plane(0, 12, 260);
            let (coarse, detail) = (
                program.output(6 * 130).plane(0, 6, 130),
                program.output(12 * 260).plane(0, 12, 260),
            );
            program.push(Separable::new(Direction::Split, down?, image, vec![coarse]))?;
            program.push(
                Separable::new(Direction::Merge, up?, detail, vec![coarse]).onto(image, -1.0),
            )?;
            self.all.push((format!("pyramid step that reaches {reaches:?}"), program));
        }
        for (rows, cols) in [(1, 1), (2, 700), (41, 3)] {
            let mut program = Program::new(self.dtype, 2);
            let op = Resize::new(
                program.input(30).plane(1, 4, 7),
                program.output(rows * cols).plane(0, rows, cols),
            );
            program.push(op)?;
            self.all.push((format!("resize to {rows}x{cols}"), program));
        }
        Ok(())
    }
}

/// Runs `program` twice, and compares each time with the interpreter.
pub fn check(device: &Device, program: &Program) -> Outcome {
    if program.dtype() == DType::F64 {
        check_as::<f64>(device, program, f64::EPSILON)
    } else {
        check_as::<f32>(device, program, f32::EPSILON.into())
    }
}

fn check_as<T: Real>(device: &Device, program: &Program, epsilon: f64) -> Outcome {
    let mut random =
        fastrand::Rng::with_seed(program.values().iter().map(|value| value.samples as u64).sum());
    let noise = |value| {
        (0..program.bytes(value) / size_of::<T>())
            .map(|_| f64::from(2.0 * random.f32() - 1.0))
            .collect()
    };
    let data: Vec<Vec<f64>> = program.inputs().map(noise).collect();
    let expected = interpret(program, &data);

    let upload = |samples: &[f64]| -> Result<Box<dyn Buffer>> {
        let samples: Vec<T> =
            samples.iter().chain(&[f64::NAN; GUARD]).map(|&sample| T::from_f64(sample)).collect();
        let bytes = bytemuck::cast_slice(&samples);
        let mut buffer = device.backend().allocate(bytes.len())?;
        buffer.write(Span::whole(bytes.len()), bytes).map(|()| buffer)
    };
    let dirty = |bytes: usize| upload(&vec![f64::NAN; bytes / size_of::<T>()]);
    let download = |buffer: &dyn Buffer| -> std::result::Result<Vec<f64>, Box<dyn std::error::Error + Send + Sync>> {
        let mut samples = vec![T::default(); buffer.bytes() / size_of::<T>()];
        buffer.read(Span::whole(buffer.bytes()), bytemuck::cast_slice_mut(&mut samples))?;
        if samples.drain(samples.len() - GUARD..).any(Real::is_finite) {
            return Err("something was written past the end of a buffer".into());
        }
        Ok(samples.into_iter().map(Into::into).collect())
    };

    let mut executable = device.backend().compile(program)?;
    let inputs = data.iter().map(|samples| upload(samples)).collect::<Result<Vec<_>>>()?;
    let mut scratch =
        executable.scratch().iter().map(|&bytes| dirty(bytes)).collect::<Result<Vec<_>>>()?;
    let mut earlier = None;
    for _ in 0..2 {
        let mut outputs = program
            .outputs()
            .map(|value| dirty(program.bytes(value)))
            .collect::<Result<Vec<_>>>()?;
        executable.run(
            &inputs.iter().map(|buffer| Input::Buffer(&**buffer)).collect::<Vec<_>>(),
            &mut outputs.iter_mut().map(|buffer| Output::Buffer(&mut **buffer)).collect::<Vec<_>>(),
            &mut scratch,
        )?;
        let found = outputs
            .iter()
            .map(|buffer| download(&**buffer))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        let largest =
            expected.iter().flatten().fold(1.0, |largest, sample| sample.abs().max(largest));
        for (number, (found, expected)) in found.iter().zip(&expected).enumerate() {
            compare(format_args!("output {number}"), found, expected, 32.0 * epsilon * largest)?;
        }
        if *earlier.get_or_insert_with(|| found.clone()) != found {
            return Err("a second run gave other bits".into());
        }
    }
    scratch.iter().try_for_each(|buffer| download(&**buffer).map(drop))?;
    inputs
        .iter()
        .zip(&data)
        .try_for_each(|(buffer, data)| compare("an input", &download(&**buffer)?, data, 0.0))
}
