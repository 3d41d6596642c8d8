use subband_backend::Plane;
use subband_backend::op::{Centroids, Nearest};

use super::parts::THREADS;
use super::{Constant, Field, Launch, Record};

/// The launch, and how many groups of centres a thread would take in turn.
fn over_points(kernel: &'static str, points: &[Plane], centres: Plane) -> (Launch, usize) {
    let groups = centres.rows.div_ceil(8);
    let mut launch = Launch {
        kernel,
        constants: vec![("GROUP", Constant::Int(centres.rows.div_ceil(groups)))],
        threads: THREADS,
        args: Record(vec![
            ("samples", Field::int(points[0].samples())),
            ("cols", Field::int(points[0].cols)),
            ("planes", Field::int(points.len())),
            ("count", Field::int(centres.rows)),
        ]),
        ..Launch::default()
    };
    launch.bind("points", "points_at", points[0], false);
    (launch, groups)
}

pub(super) fn nearest(op: &Nearest) -> Launch {
    let (mut launch, _) = over_points("nearest", &op.points, op.centres);
    launch.blocks = op.labels.samples().div_ceil(THREADS);
    launch.bind("centres", "centres_at", op.centres, false);
    launch.bind("scales", "scales_at", op.scales, false);
    launch.bind("labels", "labels_at", op.labels, true);
    launch.bind("distances", "distances_at", op.distances, true);
    launch
}

pub(super) fn centroids(op: &Centroids) -> Launch {
    let (mut launch, groups) = over_points("centroids", &op.points, op.centres);
    (launch.blocks, launch.shared_samples) = (groups * op.centres.cols, 2 * THREADS);
    launch.bind("labels", "labels_at", op.labels, false);
    launch.bind("previous", "previous_at", op.previous, false);
    launch.bind("centres", "centres_at", op.centres, true);
    launch
}
