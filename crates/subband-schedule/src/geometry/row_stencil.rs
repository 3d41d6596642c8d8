use subband_backend::op::Branch;
use subband_signal::Point;

/// A branch's stencil in axes of which one lies along the rows, so that both its symmetries can be folded.
///
/// An odd side is symmetric along both axes. An even one is antisymmetric, and its taps lie at half steps.
#[derive(Debug, Clone, PartialEq)]
pub struct RowStencil {
    pub side: usize,
    /// The taps below and right of the centre, by their steps down and then across.
    pub taps: Vec<Vec<f64>>,
    /// The axis that goes down.
    pub down: Point,
    /// The columns of a step across.
    pub dilation: usize,
    /// The factor of all taps.
    pub sign: f64,
}

impl RowStencil {
    /// Nothing unless `q` lies along the rows, or `p ± q` does and the stencil is regular along those.
    pub fn of(quadrant: &[Vec<f64>], branch: &Branch) -> Option<Self> {
        let (p, q, count) = (branch.p, branch.q, quadrant.len());
        let sign = if branch.negated { -1.0 } else { 1.0 };
        if q[0] == 0 {
            let (side, dilation) = (2 * count - 1, q[1].unsigned_abs() as usize);
            return (dilation > 0).then(|| Self {
                side,
                taps: quadrant.to_vec(),
                down: p,
                dilation,
                sign,
            });
        }
        let turn = q[0].signum();
        let (down, across) = ([2 * p[0], p[1] + turn * q[1]], p[1] - turn * q[1]);
        let places = (0..count).flat_map(|a| (0..count).map(move |b| (a, b)));
        let used = Vec::from_iter(places.filter(|&(a, b)| quadrant[a][b] != 0.0));
        let is_fan =
            used.iter().all(|&(a, b)| (a + b) % 2 == 1 && quadrant[a][b] == -quadrant[b][a]);
        if !is_fan || p[0] != q[0].abs() || across == 0 {
            return None;
        }
        let half = used.iter().map(|(a, b)| (a + b).div_ceil(2)).max()?;
        let tap =
            |s: usize, t: usize| quadrant.get(s + t + 1).map_or(0.0, |row| row[s.abs_diff(t)]);
        Some(Self {
            side: 2 * half,
            taps: (0..half).map(|s| (0..half).map(|t| tap(s, t)).collect()).collect(),
            down,
            dilation: across.unsigned_abs() as usize,
            sign: sign * across.signum() as f64,
        })
    }

    /// The additions and multiply-adds for a sample: folding, the products, and unfolding.
    pub fn operations(&self) -> usize {
        let products = self.taps.iter().flatten().filter(|&&tap| tap != 0.0).count();
        self.side / 2 + products + self.side / 2 * 2
    }
}
