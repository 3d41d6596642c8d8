//! Edges of shapes whose true outline is known.

use ndarray::Array2;
use subband_apps::{EdgePoint, Edges};

const CENTRE: [f64; 2] = [63.3, 64.6];
const RADIUS: f64 = 40.0;

/// The distance outside the circle.
fn outside([row, col]: [f64; 2]) -> f64 {
    (row - CENTRE[0]).hypot(col - CENTRE[1]) - RADIUS
}

/// 150 on 50, area-sampled, with white noise.
fn disc(sigma: f64) -> Array2<f64> {
    let mut random = fastrand::Rng::with_seed(0);
    Array2::from_shape_fn((128, 128), |(r, c)| {
        let place = |whole: usize, part: usize| whole as f64 + (part as f64 - 7.5) / 16.0;
        let inside =
            (0..256).filter(|n| outside([place(r, n / 16), place(c, n % 16)]) < 0.0).count();
        let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt()
            * (std::f64::consts::TAU * random.f64()).cos();
        50.0 + 100.0 * inside as f64 / 256.0 + sigma * normal
    })
}

/// The marks within 2 pixels of the circle, and the number of others.
fn marks(edges: &Edges, sigma: f64) -> (Vec<EdgePoint>, usize) {
    let points = edges.points(&subband_cpu::Cpu::new().open().unwrap(), &disc(sigma)).unwrap();
    let (near, far): (Vec<_>, Vec<_>) =
        points.into_iter().partition(|point| outside(corner(point)).abs() < 2.0);
    (near, far.len())
}

fn corner(point: &EdgePoint) -> [f64; 2] {
    point.sample.map(|index| index as f64 + 0.5)
}

/// Whether every degree of the circle has a mark within 1.5 pixels.
fn closed(points: &[EdgePoint]) -> bool {
    (0..360).map(|degree| f64::from(degree).to_radians().sin_cos()).all(|(sin, cos)| {
        let gap = |[row, col]: [f64; 2]| {
            (row - CENTRE[0] - RADIUS * sin).hypot(col - CENTRE[1] - RADIUS * cos)
        };
        points.iter().any(|point| gap(corner(point)) < 1.5)
    })
}

/// The figures are a NumPy model's RMS radial errors, of the marks and of their refined places. Its
/// noise is another draw, hence the wider tolerance.
#[test]
fn marks_lie_as_close_to_the_circle_as_the_models() {
    for (sigma, level, figures) in [
        (0.0, 1, [0.35, 0.20]),
        (0.0, 2, [0.35, 0.065]),
        (0.0, 3, [0.35, 0.070]),
        (0.0, 4, [0.46, 0.28]),
        (10.0, 2, [0.36, 0.10]),
        (10.0, 3, [0.36, 0.10]),
        (10.0, 4, [0.47, 0.28]),
        (20.0, 2, [0.40, 0.21]),
        (20.0, 3, [0.38, 0.15]),
        (20.0, 4, [0.47, 0.29]),
    ] {
        let (near, stray) =
            marks(&Edges::new().with_level(level).with_low(25.0).with_high(50.0), sigma);
        let places: [fn(&EdgePoint) -> [f64; 2]; 2] = [corner, |point| point.position];
        for (place, figure) in places.into_iter().zip(figures) {
            let rms = (near.iter().map(|point| outside(place(point)).powi(2)).sum::<f64>()
                / near.len() as f64)
                .sqrt();
            assert!(
                (rms - figure).abs() < if sigma == 0.0 { 0.006 } else { 0.04 },
                "sigma {sigma}, level {level}: {rms}"
            );
        }
        assert!(closed(&near) && stray <= 4, "sigma {sigma}, level {level}: {stray} stray marks");
    }
}

#[test]
fn the_default_thresholds_find_the_circle_and_little_else() {
    for (sigma, level) in [(0.0, 1), (0.0, 2), (10.0, 2), (20.0, 2), (20.0, 3), (40.0, 4)] {
        let (near, stray) = marks(&Edges::new().with_level(level), sigma);
        assert!(closed(&near) && stray <= 10, "sigma {sigma}, level {level}: {stray} stray marks");
    }
}

#[test]
fn an_even_slope_has_no_edges_away_from_its_mirrored_borders() {
    let slope = Array2::from_shape_fn((128, 128), |(r, c)| 0.1 * c as f32 + 0.03 * r as f32 - 5.0);
    for level in 1..=4 {
        let points = Edges::new()
            .with_level(level)
            .points(&subband_cpu::Cpu::new().open().unwrap(), &slope)
            .unwrap();
        assert!(
            !points.iter().any(|point| point.sample.iter().all(|at| (24..104).contains(at))),
            "level {level}"
        );
    }
}
