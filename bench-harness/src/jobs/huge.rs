//! An image of more than 2³¹ samples, in one piece and in strips.
//!
//! It repeats a small one, so its bands must repeat those of the small one, which the CPU computes in `f64`.

use subband::ndarray::{Array2, ArrayRef, Ix2, IxDyn};
use subband::{Coefficients, Cpu, Device, Plan, Strips};

use super::Figures;
use crate::Result;
use crate::cases::{LayoutFor, Size};
use crate::workload::{TOLERANCE, check, noise, time};

/// It has the odd factor 145, so an offset that loses a high bit lands on another sample.
const PERIOD: usize = 1160;

pub fn run(device: &Device, size: Size, layout: LayoutFor) -> Result<Figures> {
    if !size.0.is_multiple_of(PERIOD) || !size.1.is_multiple_of(PERIOD) {
        return Err(format!("this case needs sides that are multiples of {PERIOD}").into());
    }
    let (cpu, small, large) = (Cpu::new().open()?, noise((PERIOD, PERIOD)), layout(size)?);
    let exact = Plan::new(&cpu, layout(small.dim())?).forward(&small.mapv(f64::from))?;
    let mut picture = Array2::zeros(size);
    picture.exact_chunks_mut(small.dim()).into_iter().for_each(|mut tile| tile.assign(&small));
    let check_bands = |found: &Coefficients<f32>| {
        large
            .bands()
            .try_for_each(|band| check_repeats(band, &found.band(band)?, &exact.band(band)?))
    };

    let mut in_strips = Coefficients::zeros(&cpu, &large)?;
    Strips::new(device).with_limit(1 << 30).forward_into(&picture, &mut in_strips)?;
    check_bands(&in_strips)?;
    let (mut plan, resident) = (Plan::new(device, large.clone()), device.upload(&picture)?);
    let mut found = plan.forward(&resident)?;
    check_bands(&found)?;
    check_repeats(
        "the inverse",
        &plan.inverse(&found)?.to_ndarray()?,
        &small.mapv(f64::from).into_dyn(),
    )?;

    let timing = time(device, || Ok(plan.forward_into(&resident, &mut found)?))?;
    Ok(Figures::resident(timing, plan.scratch_bytes()))
}

fn check_repeats(
    what: impl std::fmt::Display,
    found: &ArrayRef<f32, IxDyn>,
    exact: &ArrayRef<f64, IxDyn>,
) -> Result<()> {
    let (found, exact) =
        (found.view().into_dimensionality::<Ix2>()?, exact.view().into_dimensionality::<Ix2>()?);
    found
        .exact_chunks(exact.dim())
        .into_iter()
        .try_for_each(|tile| check(&what, &tile, &exact, TOLERANCE))
}
