//! Transforms whose inputs and outputs have 16 bits, which only CUDA runs.

use half::{bf16, f16};
use subband_backend::op::Direction;
use subband_backend::{DType, Half, Layout, Program, Result};
use subband_signal::{DirectionalFilter, Extension};
use subband_transforms::{Atrous, Contourlet, DirectionalBank, Dwt, Nsct, Swt};

use crate::Outcome;

pub(super) fn narrowed(half: Half, sample: f64) -> u16 {
    match half {
        Half::Float16 => f16::from_f64(sample).to_bits(),
        Half::Bfloat16 => bf16::from_f64(sample).to_bits(),
    }
}

pub(super) fn widened(half: Half, bits: u16) -> f64 {
    match half {
        Half::Float16 => f16::from_bits(bits).into(),
        Half::Bfloat16 => bf16::from_bits(bits).into(),
    }
}

/// Each sample must be the rounding of a number within `tolerance`, so nothing on the way was stored in 16 bits.
pub(super) fn compare_rounded(
    output: usize,
    half: Half,
    found: &[f64],
    expected: &[f64],
    tolerance: f64,
) -> Outcome {
    for (at, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let [least, most] =
            [-tolerance, tolerance].map(|error| widened(half, narrowed(half, expected + error)));
        if !(least..=most).contains(&found) {
            return Err(format!("output {output}[{at}] is {found}, not {expected} rounded").into());
        }
    }
    Ok(())
}

/// A case for each kernel that a transform has, with its name.
pub fn half_cases() -> Vec<(String, Program)> {
    cases().expect("the cases are valid programs")
}

fn cases() -> Result<Vec<(String, Program)>> {
    let short = Contourlet::new([3, 1]).with_directional(DirectionalFilter::Cdf97);
    let smooth = Dwt::new("db2".parse()?, 2).with_mode(Extension::Smooth);
    let layouts = [
        Layout::new(smooth.clone(), (2, 19, 300))?,
        Layout::new(Dwt::new("haar".parse()?, 3), (2, 16, 40))?,
        Layout::new(Dwt::new("db4".parse()?, 1), (70, 14, 14))?,
        Layout::new(Dwt::new("db4".parse()?, 2), (2, 40, 1030))?,
        Layout::new(Dwt::new("db2".parse()?, 2).with_dims(1), (2, 3, 602))?,
        Layout::new(Dwt::new("db2".parse()?, 1).with_dims(3), (2, 9, 12, 20))?,
        Layout::new(Swt::new("db2".parse()?, 3), (2, 13, 37))?,
        Layout::new(Atrous::new(2), (9, 33))?,
        Layout::new(short, (2, 21, 38))?,
        Layout::new(DirectionalBank::new(3), (8, 1024))?,
        Layout::new(Nsct::new([1]), (9, 31))?,
        Layout::new(Nsct::new([1]), (2, 9, 33))?,
        // One launch of its second level has buffers of both types.
        Layout::new(Nsct::new([2, 3]), (5, 800))?,
        Layout::new(Nsct::new([2, 0]), (65, 6, 7))?,
        Layout::new(DirectionalBank::new(2), (2, 24, 1304))?,
        Layout::new(DirectionalBank::new(2), (12, 1030))?,
    ];
    let mut cases = Vec::new();
    for (layout, half) in layouts.iter().zip([Half::Bfloat16, Half::Float16].into_iter().cycle()) {
        for (name, program) in [
            ("forward", layout.forward_program(DType::F32)?),
            ("inverse", layout.inverse_program(DType::F32)?),
        ] {
            cases.push((format!("half {half:?} {name} {layout:?}"), program.stored_as(half)));
        }
    }
    let layout = Layout::new(smooth, (2, 19, 300))?;
    let adjoint = layout.adjoint_program(Direction::Split, DType::F32)?;
    cases.push((format!("half adjoint of forward {layout:?}"), adjoint.stored_as(Half::Float16)));
    Ok(cases)
}
