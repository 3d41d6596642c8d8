//! Inputs and outputs of 16 bits, which only CUDA has.

use subband_backend::{Program, Role, Value};

use super::parts::THREADS;
use super::{Binding, Constant, Field, Launch, Record};
use crate::Placement;

/// The kernels whose loads and stores convert. The others get a copy in `f32`: among the transforms' kernels those are
/// `ladder` and `lift_pair`, whose samples reach shared memory without passing through a register.
const CONVERTING: &[&str] = &[
    "analysis",
    "axial",
    "cascade",
    "lift_strip",
    "lift_tile",
    "map",
    "march",
    "power",
    "refold",
    "resize",
    "sparse",
    "stationary",
    "synthesis",
    "volume_analysis",
    "volume_synthesis",
];

/// Tells each binding its type, and adds the copies that are needed.
pub(super) fn apply(program: &Program, launches: &mut Vec<Launch>, placement: &mut Placement) {
    for &value in program.values() {
        let Some(half) = program.half_of(value) else { continue };
        let uses = |launch: &Launch| launch.bindings.iter().any(|one| one.value == value);
        let converts = |launch: &Launch| CONVERTING.contains(&launch.kernel);
        let copy = (!launches.iter().filter(|launch| uses(launch)).all(converts))
            .then(|| placement.add_scratch(value, program.batch()));
        let bindings = launches.iter_mut().flat_map(|launch| &mut launch.bindings);
        for binding in bindings.filter(|binding| binding.value == value) {
            match copy {
                Some(copy) => binding.value = copy,
                None => binding.half = Some(half),
            }
        }
        let Some(copy) = copy else { continue };
        let is_input = matches!(value.role, Role::Input(_));
        let (input, output) = if is_input { (value, copy) } else { (copy, value) };
        let binding = |name, own: Value, writes| Binding {
            half: program.half_of(own),
            ..Binding::new(name, own, writes)
        };
        const EACH: usize = 8;
        let launch = Launch {
            step: usize::MAX - value.index,
            kernel: "convert",
            constants: vec![("EACH", Constant::Int(EACH))],
            threads: THREADS,
            blocks: value.samples.div_ceil(EACH * THREADS),
            bindings: vec![binding("input", input, false), binding("output", output, true)],
            args: Record(vec![("samples", Field::offset(value.samples))]),
            ..Launch::default()
        };
        launches.insert(if is_input { 0 } else { launches.len() }, launch);
    }
}
