//! Dense filters of one piece and of many, on results of one tile and of many, and the fans made of them.

use subband_backend::op::{ConvolutionMethod, Dense};
use subband_backend::{Program, Result};
use subband_signal::{DirectionalFilter, Extension};
use subband_transforms::{Contourlet, ContourletMethod};

use super::Cases;

impl Cases {
    pub(super) fn dense(&mut self) -> Result<()> {
        let every_rule = Extension::ALL
            .iter()
            .filter(|rule| rule.copies())
            .map(|&rule| (rule, (3, 2), (5, 4), (19, 23), [-9, -11]));
        let cases = every_rule.chain([
            (Extension::Zero, (1, 1), (1, 1), (1, 1), [0, 0]),
            (Extension::Zero, (3, 2), (70, 801), (69, 800), [0, 0]),
            (Extension::Reflect, (25, 14), (9, 70), (67, 66), [-12, 3]),
            (Extension::Symmetric, (2, 140), (3, 700), (1, 700), [0, -70]),
        ]);
        let methods = [ConvolutionMethod::Direct, ConvolutionMethod::Fft];
        for ((rule, taps, input, output, first), method) in
            cases.flat_map(|case| methods.map(|method| (case, method)))
        {
            let mut program = Program::new(self.dtype, 2);
            let source = program.input(input.0 * input.1 + 3).plane(3, input.0, input.1);
            let sink = program.output(output.0 * output.1).plane(0, output.0, output.1);
            let weights =
                (1..=taps.0 * taps.1).map(|n| f64::from(n as u32).powi(2).sin()).collect();
            program
                .push(Dense::new(source, sink, weights, taps.1, first).extended(rule).by(method))?;
            self.all
                .push((format!("dense {method} {taps:?} on {input:?} in mode {rule}"), program));
        }
        let fans = Contourlet::new([4]).with_directional(DirectionalFilter::Cdf53);
        self.add(
            fans.clone()
                .with_boundary(subband_signal::Boundary::Toolbox)
                .with_method(ContourletMethod::Direct),
            (2, 24, 280),
        )?;
        self.add(fans.with_method(ContourletMethod::Direct), (8, 8))
    }
}
