//! A [`Spectral`] tree. Its transforms are dense products along both axes, and a task then weighs a row of a spectrum.

use std::f64::consts::{PI, TAU};

use subband_backend::op::Direction;
use subband_signal::Extension;

use super::builder::{Builder, Grid};
use super::lines::Product;
use crate::Spectral;

/// The weight of sample `n` in frequency `k`, or with `inverse` that of frequency `n` in sample `k`.
fn basis(extension: Extension, inverse: bool, length: usize, k: usize, n: usize) -> f64 {
    let scale = if inverse { 1.0 / length as f64 } else { 1.0 };
    if extension == Extension::Periodic {
        let (sin, cos) = (TAU * (k * n % length) as f64 / length as f64).sin_cos();
        return scale * (cos + sin);
    }
    let (k, n) = if inverse { (n, k) } else { (k, n) };
    let cos = (PI * (k * (2 * n + 1) % (4 * length)) as f64 / (2 * length) as f64).cos();
    if inverse && k > 0 { 2.0 * scale * cos } else { scale * cos }
}

impl Builder {
    pub(super) fn spectral(&mut self, tree: &Spectral) {
        let (root, (rows, cols)) = (self.grid(tree.root), tree.root.size());
        let analysed = |builder: &mut Self, source: Grid| {
            let spectrum = builder.temporary(rows, cols);
            builder.transform(tree.extension, false, source, spectrum);
            spectrum
        };
        if tree.direction == Direction::Split {
            let spectrum = analysed(self, root);
            for leaf in &tree.leaves {
                let weighed = self.weigh(tree.extension, spectrum, &leaf.gains, None);
                let sink = self.grid(leaf.plane);
                self.transform(tree.extension, true, weighed, sink);
            }
            return;
        }
        let mut sum = None;
        for leaf in &tree.leaves {
            let source = self.grid(leaf.plane);
            let spectrum = analysed(self, source);
            sum = Some(self.weigh(tree.extension, spectrum, &leaf.gains, sum));
        }
        self.transform(tree.extension, true, sum.expect("a tree has leaves"), root);
    }

    fn transform(&mut self, extension: Extension, inverse: bool, source: Grid, sink: Grid) {
        let [down, across] = [source.rows, source.cols].map(|length| {
            let row =
                |k| (0..length).map(|n| (n, basis(extension, inverse, length, k, n))).collect();
            (0..length).map(row).collect()
        });
        let stage = self.add_stages(2);
        self.products(stage, &[Product { source, sink, down, across }], None);
    }

    /// `spectrum` through a filter with these `gains`, plus `base`.
    ///
    /// Hartley's transform along each axis in turn is not that of the plane. In its basis, the part of the gains that
    /// is odd along each axis acts on the opposite frequency.
    fn weigh(
        &mut self,
        extension: Extension,
        spectrum: Grid,
        gains: &[f64],
        base: Option<Grid>,
    ) -> Grid {
        let Grid { first, rows, cols } = spectrum;
        let (stage, result) = (self.add_stages(1), self.temporary(rows, cols));
        for row in 0..rows {
            let terms = |col: usize| {
                let (at, other_col) = (row * cols + col, (cols - col) % cols);
                let odd = match extension {
                    Extension::Periodic => (gains[at] - gains[row * cols + other_col]) / 2.0,
                    _ => 0.0,
                };
                let opposite = first.plus((rows - row) % rows * cols + other_col);
                let mut terms = vec![(first.plus(at), gains[at] - odd), (opposite, -odd)];
                terms.extend(base.map(|base| (base.first.plus(at), 1.0)));
                terms
            };
            let (matrix, columns) = self.matrix(false, (0..cols).map(terms));
            let results = (0..cols).map(|col| result.first.plus(row * cols + col));
            self.task(stage, matrix, columns.into_iter().chain(results));
        }
        result
    }
}
