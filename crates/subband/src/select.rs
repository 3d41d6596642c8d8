//! Choosing a device, by name or by itself.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::offers::{self, Offer};
use crate::{Cpu, DType, Device, Error, Result};

/// The CPU is done with this many samples before a GPU has started.
pub(crate) const SMALL_JOB: usize = 1 << 24;

/// A device as the command line names it: `auto`, `cpu`, `cuda[:N]` or `wgpu[:N]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum DeviceId {
    /// CUDA, or else a hardware wgpu adapter, or else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The NVIDIA GPU with this index.
    Cuda(usize),
    /// The wgpu adapter with this index.
    Wgpu(usize),
}

impl DeviceId {
    /// The name without its index.
    pub fn backend(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cpu => "cpu",
            Self::Cuda(_) => "cuda",
            Self::Wgpu(_) => "wgpu",
        }
    }
}

impl Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cuda(index) | Self::Wgpu(index) => f.pad(&format!("{}:{index}", self.backend())),
            _ => f.pad(self.backend()),
        }
    }
}

impl FromStr for DeviceId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let (backend, index) = lower.split_once(':').unwrap_or((&lower, "0"));
        match (backend, index.parse()) {
            ("auto", Ok(0)) => Ok(Self::Auto),
            ("cpu", Ok(0)) => Ok(Self::Cpu),
            ("cuda", Ok(index)) => Ok(Self::Cuda(index)),
            ("wgpu", Ok(index)) => Ok(Self::Wgpu(index)),
            _ => Err(Error::Invalid(format!(
                "unknown device '{text}': choose from auto, cpu, cuda[:N], wgpu[:N]"
            ))),
        }
    }
}

/// The best device for `f32` work: CUDA, or else a hardware wgpu adapter, or else the CPU.
///
/// Each call opens a device of its own, so keep the result. [`Selector`] has the options.
pub fn auto() -> Device {
    Selector::new().open().expect("the CPU with its defaults always opens").device
}

/// Opens a device for a job.
#[derive(Debug, Clone, Default)]
pub struct Selector {
    id: DeviceId,
    cpu: Cpu,
    precision: Option<DType>,
    samples: Option<usize>,
    turn: usize,
}

/// An open device, and how it came to be chosen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Selection {
    /// The device.
    pub device: Device,
    /// Its name on the command line.
    pub id: DeviceId,
    /// Why `auto` passed over each device that it would have preferred.
    pub passed_over: Vec<String>,
}

impl Selector {
    /// `auto`, for `f32` work of any size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for one device. Only [`DeviceId::Auto`] falls back to another.
    pub fn with_device(self, id: DeviceId) -> Self {
        Self { id, ..self }
    }

    /// Sets the threads, should the CPU be chosen.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { cpu: self.cpu.with_threads(threads), ..self }
    }

    /// Has `auto` pass over devices that lack this precision.
    pub fn with_precision(self, precision: DType) -> Self {
        Self { precision: Some(precision), ..self }
    }

    /// Tells `auto` the size of all the work, so that it starts no GPU for up to 2²⁴ samples.
    pub fn with_samples(self, samples: usize) -> Self {
        Self { samples: Some(samples), ..self }
    }

    /// Takes the GPU that comes this many after the one it would take, round and round. Processes on one
    /// machine that each give their own number then spread over its GPUs.
    pub fn with_turn(self, turn: usize) -> Self {
        Self { turn, ..self }
    }

    /// A backend's offers, with its hardware moved round by the turn.
    fn in_turn(&self, mut offers: Vec<Offer>) -> Vec<Offer> {
        let places = Vec::from_iter((0..offers.len()).filter(|&place| !offers[place].software));
        for _ in 0..self.turn % places.len().max(1) {
            places.windows(2).for_each(|pair| offers.swap(pair[0], pair[1]));
        }
        offers
    }

    /// Opens the device, or says what is missing.
    pub fn open(&self) -> Result<Selection> {
        let mut passed_over = Vec::new();
        match self.id {
            DeviceId::Cpu => {}
            DeviceId::Auto if self.samples.is_some_and(|samples| samples <= SMALL_JOB) => {
                passed_over.push(
                    "every GPU: the CPU finishes so small a job before one has started".into(),
                );
            }
            DeviceId::Auto => {
                let offers = [offers::cuda_offers, offers::wgpu_offers]
                    .into_iter()
                    .flat_map(|offers| self.in_turn(offers()));
                if let Some((id, device)) =
                    self.first_fit(offers, offers::open_gpu, &mut passed_over)
                {
                    return Ok(Selection { device, id, passed_over });
                }
            }
            named @ (DeviceId::Cuda(index) | DeviceId::Wgpu(index)) => {
                let offers = match named {
                    _ if self.turn == 0 => Vec::new(),
                    DeviceId::Cuda(_) => offers::cuda_offers(),
                    _ => offers::wgpu_offers(),
                };
                let id = self.in_turn(offers).get(index).map_or(named, |offer| offer.id);
                return Ok(Selection { device: offers::open_gpu(id)?, id, passed_over });
            }
        }
        Ok(Selection { device: self.cpu.open()?, id: DeviceId::Cpu, passed_over })
    }

    fn first_fit(
        &self,
        mut offers: impl Iterator<Item = Offer>,
        open: impl Fn(DeviceId) -> Result<Device>,
        passed_over: &mut Vec<String>,
    ) -> Option<(DeviceId, Device)> {
        offers.find_map(|Offer { id, name, software }| {
            let reason = match (name, id, self.precision) {
                (Err(reason), ..) => format!("{}: {reason}", id.backend()),
                _ if software => {
                    format!("{id}: it is a software adapter, and slower than the CPU device")
                }
                (_, DeviceId::Wgpu(_), Some(DType::F64)) => format!("{id}: it has no f64"),
                _ => match open(id) {
                    Ok(device) => return Some((id, device)),
                    Err(reason) => format!("{id}: {reason}"),
                },
            };
            passed_over.push(reason);
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_takes_the_first_working_hardware_and_explains_the_rest() {
        let offer = |id, software| Offer { id, name: Ok("GPU".into()), software };
        let offers = [
            offer(DeviceId::Cuda(0), false),
            offer(DeviceId::Wgpu(0), true),
            offer(DeviceId::Wgpu(1), false),
        ];
        let choose = |selector: Selector, broken: Option<DeviceId>| {
            let open = |id| {
                if Some(id) == broken {
                    Err(Error::Unavailable("no NVRTC".into()))
                } else {
                    Cpu::new().open()
                }
            };
            let mut reasons = Vec::new();
            (
                selector.first_fit(offers.iter().cloned(), open, &mut reasons).map(|(id, _)| id),
                reasons.join("; "),
            )
        };
        assert_eq!(choose(Selector::new(), None), (Some(DeviceId::Cuda(0)), String::new()));

        let (id, reasons) = choose(Selector::new(), Some(DeviceId::Cuda(0)));
        assert_eq!(id, Some(DeviceId::Wgpu(1)));
        assert!(
            reasons.starts_with("cuda:0: no NVRTC; wgpu:0: it is a software adapter"),
            "{reasons}"
        );

        let (id, reasons) =
            choose(Selector::new().with_precision(DType::F64), Some(DeviceId::Cuda(0)));
        assert_eq!(id, None);
        assert!(reasons.ends_with("wgpu:1: it has no f64"), "{reasons}");
    }

    #[test]
    fn turns_go_round_the_hardware_and_skip_software() {
        let offers = Vec::from_iter((0..4).map(|n| Offer {
            id: DeviceId::Wgpu(n),
            name: Ok("GPU".into()),
            software: n == 1,
        }));
        let first = |turn| Selector::new().with_turn(turn).in_turn(offers.clone())[0].id;
        assert_eq!([0, 1, 2, 3, 4].map(first), [0, 2, 3, 0, 2].map(DeviceId::Wgpu));
    }

    #[test]
    fn a_small_job_starts_no_gpu() {
        let selection = Selector::new().with_samples(512 * 512).open().unwrap();
        assert_eq!((selection.id, selection.passed_over.len()), (DeviceId::Cpu, 1));
    }

    #[test]
    fn names_parse_and_display() {
        for name in ["auto", "cpu", "cuda:0", "wgpu:2"] {
            assert_eq!(name.parse::<DeviceId>().unwrap().to_string(), name);
        }
        assert_eq!("CUDA".parse(), Ok(DeviceId::Cuda(0)));
        assert!(
            ["gpu", "cuda:", "cuda:-1", "cpu:1"]
                .iter()
                .all(|name| name.parse::<DeviceId>().is_err())
        );
    }
}
