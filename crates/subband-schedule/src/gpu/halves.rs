//! Inputs and outputs of 16 bits, which only CUDA has.

use subband_backend::{Program, Result};

use super::{Launch, unsupported};

/// The kernels of the transforms, whose loads and stores convert. Another would take the bits for numbers.
const CONVERTING: &[&str] = &[
    "analysis",
    "axial",
    "cascade",
    "ladder",
    "lift_pair",
    "lift_strip",
    "lift_tile",
    "map",
    "march",
    "power",
    "refold",
    "resize",
    "sparse",
    "spectral",
    "stationary",
    "synthesis",
    "volume_analysis",
    "volume_synthesis",
];

/// Tells each binding its type.
pub(super) fn apply(program: &Program, launches: &mut [Launch]) -> Result<()> {
    for Launch { kernel, bindings, .. } in launches {
        for binding in bindings {
            binding.half = program.half_of(binding.value);
            if binding.half.is_some() && !CONVERTING.contains(kernel) {
                return Err(unsupported(format_args!("'{kernel}' on samples of 16 bits")));
            }
        }
    }
    Ok(())
}
