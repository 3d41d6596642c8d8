//! Times three Haar levels over the ranks, with one thread on each: `mpirun -n 4 haar_cluster DEVICE SIDE...`.
//!
//! Rank 0 prints a JSON line for each side, in seconds. `link` is the time to send the image to rank 1.

use std::time::Instant;

use subband::ndarray::Array2;
use subband::{Coefficients, Cpu, Dwt, Error, Layout, Plan, Result};
use subband_mpi::Cluster;
use subband_mpi::mpi::traits::{Communicator, Destination, Source};

const WARM_UP: usize = 2;

/// The fastest, the median and the slowest of each number that `run` returns.
fn sample<const N: usize>(
    side: usize,
    mut run: impl FnMut() -> Result<[f64; N]>,
) -> Result<[[f64; 3]; N]> {
    let count = if side > 4096 { 3 } else { 21 };
    let runs = (0..WARM_UP + count).map(|_| run()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|n| {
        let mut times = Vec::from_iter(runs[WARM_UP..].iter().map(|run| run[n]));
        times.sort_by(f64::total_cmp);
        [0, count / 2, count - 1].map(|place| times[place])
    }))
}

fn link(world: &impl Communicator, side: usize) -> Result<f64> {
    if world.rank() > 1 || world.size() == 1 {
        return Ok(0.0);
    }
    let (other, mut rows) =
        (world.process_at_rank(1 - world.rank()), vec![1f32; side * side.min(2048)]);
    let [[_, both_ways, _]] = sample(side, || {
        let start = Instant::now();
        for turn in 0..2 {
            if turn == world.rank() {
                other.send(&rows[..])
            } else {
                _ = other.receive_into(&mut rows[..])
            }
        }
        Ok([start.elapsed().as_secs_f64()])
    })?;
    Ok(both_ways / 2.0 * (side * side) as f64 / rows.len() as f64)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let universe = subband_mpi::mpi::initialize().ok_or("MPI was started already")?;
    let (mut cluster, mut args) = (Cluster::new(&universe.world()), std::env::args().skip(1));
    let selector =
        cluster.selector().with_threads(1).with_device(args.next().unwrap_or_default().parse()?);
    let (device, cpu) = (cluster.agree(selector.open())?.device, Cpu::new().open()?);
    for side in args {
        let side = side.parse()?;
        let layout = Layout::new(Dwt::new("haar".parse()?, 3), (side, side))?;
        let level = |(r, c): (usize, usize)| ((r * r + 7 * c * (c + r)) % 251) as f32;
        let image = cluster.leads().then(|| Array2::from_shape_fn((side, side), level));
        let mut found = cluster.leads().then(|| Coefficients::zeros(&cpu, &layout)).transpose()?;
        let [total, scatter, compute, gather] = sample(side, || {
            let start = Instant::now();
            cluster.forward_into(&device, &layout, image.as_deref().zip(found.as_mut()))?;
            let times = cluster.times();
            Ok([start.elapsed(), times.scatter, times.compute, times.gather]
                .map(|time| time.as_secs_f64()))
        })?;
        cluster.agree(image.zip(found).map_or(Ok(()), |(image, found)| {
            let alone = Plan::new(&cpu, layout.clone()).forward(&image)?;
            layout.bands().try_for_each(|band| {
                let near = found
                    .band(band)?
                    .iter()
                    .zip(&alone.band(band)?)
                    .all(|(a, b)| (a - b).abs() < 1e-3);
                near.then_some(())
                    .ok_or_else(|| Error::Device(format!("band {band} is not the CPU's")))
            })
        }))?;
        let link = link(&universe.world(), side)?;
        if cluster.leads() {
            println!(
                r#"{{"side": {side}, "total": {total:?}, "scatter": {scatter:?}, "compute": {compute:?}, "gather": {gather:?}, "link": {link:?}}}"#
            );
        }
    }
    Ok(())
}
