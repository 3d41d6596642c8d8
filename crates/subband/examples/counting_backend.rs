//! A backend of one's own, from the public traits alone. It wraps any other and counts its ops.
//!
//!     cargo run --release -p subband --example counting_backend

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use subband::backend::{Backend, Buffer, Executable, Input, Output, Program};
use subband::ndarray::Array2;
use subband::{Contourlet, Device, DeviceInfo, Result};

/// How often each op has run, by name.
type Counts = Arc<Mutex<BTreeMap<&'static str, usize>>>;

struct Counting {
    inner: Device,
    counts: Counts,
}

impl Backend for Counting {
    fn info(&self) -> DeviceInfo {
        DeviceInfo::new("counting", self.inner.info().to_string())
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        self.inner.backend().allocate(bytes)
    }

    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        let ops = program.ops().iter().map(|op| op.name()).collect();
        Ok(Box::new(Counted {
            inner: self.inner.backend().compile(program)?,
            ops,
            counts: self.counts.clone(),
        }))
    }

    fn synchronize(&self) -> Result<()> {
        self.inner.synchronize()
    }
}

struct Counted {
    inner: Box<dyn Executable>,
    ops: Vec<&'static str>,
    counts: Counts,
}

impl Executable for Counted {
    fn scratch(&self) -> &[usize] {
        self.inner.scratch()
    }

    fn run(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
    ) -> Result<()> {
        let mut counts = self.counts.lock().expect("no run has panicked");
        self.ops.iter().for_each(|op| *counts.entry(op).or_default() += 1);
        self.inner.run(inputs, outputs, scratch)
    }
}

/// The ops of a round trip, and its largest error.
fn round_trip() -> Result<(BTreeMap<&'static str, usize>, f32)> {
    let counts = Counts::default();
    let device = Device::new(Counting { inner: subband::auto(), counts: counts.clone() });
    let image = Array2::from_shape_fn((100, 150), |(r, c)| ((r * c) as f32).sin());
    let restored = device
        .plan(Contourlet::default(), image.dim())?
        .forward(&image)?
        .reconstruct()?
        .to_ndarray()?;
    let counts = counts.lock().expect("no run has panicked").clone();
    Ok((counts, (restored - image).fold(0.0, |most, error| error.abs().max(most))))
}

fn main() -> Result<()> {
    let (counts, error) = round_trip()?;
    println!("a round trip ran {counts:?}, and is within {error:e}");
    Ok(())
}

#[test]
fn the_transform_runs_through_the_wrapper() {
    let (counts, error) = round_trip().unwrap();
    assert_eq!(counts, BTreeMap::from([("lift", 18), ("resize", 2), ("separable", 12)]));
    assert!(error < 1e-5);
}
