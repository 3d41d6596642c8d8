//! Dense filters of one piece and of many, on results of one tile and of many.

use subband_backend::op::Dense;
use subband_backend::{Program, Result};
use subband_signal::Extension;

use super::Cases;

impl Cases {
    pub(super) fn dense(&mut self) -> Result<()> {
        let every_rule = Extension::ALL
            .iter()
            .filter(|rule| rule.copies())
            .map(|&rule| (rule, (3, 2), (5, 4), (19, 23), [-9, -11]));
        for (rule, taps, input, output, first) in every_rule.chain([
            (Extension::Zero, (1, 1), (1, 1), (1, 1), [0, 0]),
            (Extension::Zero, (3, 2), (70, 801), (69, 800), [0, 0]),
            (Extension::Reflect, (25, 14), (9, 70), (67, 66), [-12, 3]),
        ]) {
            let mut program = Program::new(self.dtype, 2);
            let source = program.input(input.0 * input.1 + 3).plane(3, input.0, input.1);
            let sink = program.output(output.0 * output.1).plane(0, output.0, output.1);
            let weights =
                (1..=taps.0 * taps.1).map(|n| f64::from(n as u32).powi(2).sin()).collect();
            program.push(Dense::new(source, sink, weights, taps.1, first).extended(rule))?;
            self.all.push((format!("dense {taps:?} on {input:?} in mode {rule}"), program));
        }
        Ok(())
    }
}
