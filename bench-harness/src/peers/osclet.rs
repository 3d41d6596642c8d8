//! The DWT of the crate osclet.

use std::sync::Arc;

use osclet::{BiorthogonalFamily, BorderMode, DwtExecutor, Osclet};
use subband::Device;

use super::dwt::{LEVELS, SIDE};
use crate::Result;
use crate::workload::{Problem, Timing, rotation, time};

pub(super) fn times(device: &Device, problem: &Problem) -> Result<[(String, Timing); 2]> {
    let filters =
        Osclet::make_biorthogonal_f32(BiorthogonalFamily::Biorthogonal4_4, BorderMode::Wrap);
    Ok([
        ("osclet 0.4.3, filters".into(), time_osclet(device, problem, filters)?),
        ("osclet 0.4.3, lifting".into(), time_osclet(device, problem, Osclet::make_cdf97_f32())?),
    ])
}

fn time_osclet(
    device: &Device,
    problem: &Problem,
    filter: Arc<dyn DwtExecutor<f32> + Send + Sync>,
) -> Result<Timing> {
    let sides: Vec<usize> =
        std::iter::successors(Some(SIDE), |&side| Some(filter.dwt_size(side).approx_length))
            .take(LEVELS + 1)
            .collect();
    let transform = Osclet::make_2d_dwt_f32(filter);
    let bands: Vec<[Vec<f32>; 4]> =
        sides[1..].iter().map(|side| [(); 4].map(|()| vec![0.0; side * side])).collect();
    let mut sets = vec![
        (problem.picture().iter().copied().collect::<Vec<_>>(), bands);
        rotation(4 * SIDE * SIDE)
    ];
    let (mut scratch, mut turns) =
        (vec![0.0; transform.required_scratch_size(SIDE, SIDE)], (0..sets.len()).cycle());
    time(device, || {
        let (picture, bands) = &mut sets[turns.next().unwrap_or(0)];
        let mut source = &picture[..];
        for ([ll, lh, hl, hh], &side) in bands.iter_mut().zip(&sides) {
            transform.execute_forward(source, side, side, ll, lh, hl, hh, &mut scratch)?;
            source = ll;
        }
        Ok(())
    })
}
