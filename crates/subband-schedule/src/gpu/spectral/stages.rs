//! The source of the four transforms along a line, in the few words that CUDA and WGSL have in common.
//!
//! Each is a product with a dense matrix, folded by its symmetries. A line of `n` samples then takes `n²/2`
//! multiplications, or `n²/4` if it is Hartley's and `n` is even.

use std::f64::consts::FRAC_PI_2;

/// Variables, with their weights.
type Terms = Vec<(String, f64)>;

/// The cases of the kernel's `switch`.
pub(super) fn source(rows: usize, cols: usize, mirrored: bool) -> String {
    let case = |(stage, length): (usize, usize)| {
        // No sample is used until all are on their way, since a branch may stand between their loads.
        let takes = (0..length).map(|n| format!("let x{n} = take({stage}, {n});"));
        let mut code = Code { stage, lines: takes.collect(), sums: Vec::new() };
        match stage {
            _ if !mirrored => code.hartley(length),
            0 | 1 => code.cosine_analysis(length),
            _ => code.cosine_synthesis(length),
        }
        format!("case {stage}: {{\n{}\nbreak;\n}}\n", code.lines.join("\n"))
    };
    [rows, cols, cols, rows].into_iter().enumerate().map(case).collect()
}

/// The cosine of `part / whole` quarter turns. Equal magnitudes come out as equal bits.
fn cosine(part: usize, whole: usize) -> f64 {
    let part = part % (4 * whole);
    let part = part.min(4 * whole - part);
    let (part, sign) = if part > whole { (2 * whole - part, -1.0) } else { (part, 1.0) };
    sign * (FRAC_PI_2 * (whole - part) as f64 / whole as f64).sin()
}

struct Code {
    stage: usize,
    lines: Vec<String>,
    /// The sums so far, each with a positive first weight.
    sums: Vec<Terms>,
}

impl Code {
    /// Defines `e{n}` and `o{n}` as the sum and the difference of two samples. If `crossed`, the difference is that
    /// of the opposite line.
    fn fold(&mut self, n: usize, partner: usize, crossed: bool) {
        if n == partner {
            return self.lines.push(format!("let e{n} = x{n};"));
        }
        let [first, second] = [n, partner].map(|n| {
            if crossed { format!("opposite({}, {n})", self.stage) } else { format!("x{n}") }
        });
        self.lines.push(format!("let e{n} = x{n} + x{partner};\nlet o{n} = {first} - {second};"));
    }

    /// `Σ weight(n) · {name}{n}` for `n` below `count`, as two signed sums: of the even `n`, and of the odd ones.
    /// Results at mirrored places have the same two, but for their signs.
    fn sum(&mut self, name: char, count: usize, weight: impl Fn(usize) -> f64) -> String {
        let mut text = String::new();
        for parity in 0..2 {
            let terms = (parity..count).step_by(2).map(|n| (format!("{name}{n}"), weight(n)));
            let mut terms = Terms::from_iter(terms.filter(|term| term.1 != 0.0));
            let Some(sign) = terms.first().map(|term| term.1.signum()) else { continue };
            terms.iter_mut().for_each(|term| term.1 *= sign);
            let number = self.sums.iter().position(|known| *known == terms).unwrap_or_else(|| {
                let products = terms.iter().map(|(name, by)| format!("real({by:?}) * {name}"));
                let products = Vec::from_iter(products).join(" + ");
                self.lines.push(format!("let s{} = {products};", self.sums.len()));
                self.sums.push(terms);
                self.sums.len() - 1
            });
            text += &format!(" {} s{number}", if sign < 0.0 { '-' } else { '+' });
        }
        text
    }

    fn put(&mut self, n: usize, sum: &str) {
        self.lines.push(format!("put({}, {n}, {});", self.stage, sum.trim_start_matches(" + ")));
    }

    /// Hartley's transform is its own inverse, and is not separable: `cas(a + b) = cas(a) cos(b) + cas(-a) sin(b)`.
    /// So the second stage takes its sines from the opposite line.
    fn hartley(&mut self, length: usize) {
        let half = length / 2;
        (0..=half).for_each(|n| self.fold(n, (length - n) % length, self.stage % 2 == 1));
        // Results that share their sums follow each other, so that few sums are kept.
        let mut order = Vec::from_iter(0..length);
        order.sort_by_key(|k| (2 * k % length).min(length - 2 * k % length));
        for k in order {
            let cosines = self.sum('e', half + 1, |n| cosine(4 * k * n, length));
            let sines = self.sum('o', half + 1, |n| cosine(4 * k * n + 3 * length, length));
            self.put(k, &(cosines + &sines));
        }
    }

    /// The DCT-II.
    fn cosine_analysis(&mut self, length: usize) {
        let half = length.div_ceil(2);
        (0..half).for_each(|n| self.fold(n, length - 1 - n, false));
        for k in 0..length {
            let sum = self.sum(['e', 'o'][k % 2], half, |n| cosine(k * (2 * n + 1), length));
            self.put(k, &sum);
        }
    }

    /// Its inverse, times `length`.
    fn cosine_synthesis(&mut self, length: usize) {
        let mut order = Vec::from_iter(0..length);
        order.sort_by_key(|&n| n.min(length - 1 - n));
        for n in order {
            let weight = |k| if k == 0 { 1.0 } else { 2.0 * cosine(k * (2 * n + 1), length) };
            let sum = self.sum('x', length, weight);
            self.put(n, &sum);
        }
    }
}
