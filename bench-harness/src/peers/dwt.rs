//! Other libraries' DWT beside ours, on one CPU thread.

use subband::{Cpu, Extension};

use super::{Comparison, Options};
use crate::Result;
use crate::cases::{Work, dwt};
use crate::workload::{Problem, Workload, rotation, time};

const CASE: &str = "dwt-bior4.4-forward";
pub(super) const SIDE: usize = 2048;
pub(super) const LEVELS: usize = 3;

pub(super) fn compare(options: &Options) -> Result<Comparison> {
    let (device, size) = (Cpu::new().with_threads(1).open()?, (SIDE, SIDE));
    let problem = Problem::new(dwt("bior4.4", Extension::Periodization, size)?)?;
    let mut workload = Workload::new(&device, &problem)?;
    let mut times = vec![("subband".into(), time(&device, || workload.call(Work::Forward))?)];
    #[cfg(feature = "osclet")]
    times.extend(super::osclet::times(&device, &problem)?);
    times.extend(options.python("dwt", [SIDE, LEVELS, rotation(4 * SIDE * SIDE)])?);
    Ok(Comparison { case: CASE.into(), device, size, times })
}
