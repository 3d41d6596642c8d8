//! The two halves of a step of k-means.
//!
//! A point's coordinates are its sample in each of the planes, then its row and its column. A plane of
//! centres has such coordinates in each row.

use serde::{Deserialize, Serialize};

use crate::Plane;
use crate::ir::definition::{Definition, Reach};

/// Labels each point with its nearest centre. Of equal ones it takes the first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Nearest {
    /// Planes of one size, which lie end to end. Each has fewer than 2³¹ samples.
    pub points: Vec<Plane>,
    /// The centres.
    pub centres: Plane,
    /// One row, which each difference of coordinates is multiplied by.
    pub scales: Plane,
    /// Where the numbers of the centres go, as `i32`.
    pub labels: Plane,
    /// Where the squared distances go, in another value.
    pub distances: Plane,
}

/// The mean of the points that have each label, summed in a fixed order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Centroids {
    /// The points are as for [`Nearest`].
    pub points: Vec<Plane>,
    /// The labels are `i32`. Those that are no centre's number are ignored.
    pub labels: Plane,
    /// What a centre with no points becomes.
    pub previous: Plane,
    /// Where the means go.
    pub centres: Plane,
}

impl Nearest {
    /// Writes `labels` and `distances`.
    pub fn new(
        points: Vec<Plane>,
        centres: Plane,
        scales: Plane,
        labels: Plane,
        distances: Plane,
    ) -> Self {
        Self { points, centres, scales, labels, distances }
    }
}

impl Centroids {
    /// Writes `centres`.
    pub fn new(points: Vec<Plane>, labels: Plane, previous: Plane, centres: Plane) -> Self {
        Self { points, labels, previous, centres }
    }
}

fn check_points(points: &[Plane], labels: Plane, centres: Plane) -> Result<(), String> {
    if !super::lie_in_turn(points, labels.size()) || centres.cols != points.len() + 2 {
        return Err(
            "it needs planes of the labels' size end to end, and centres with two more coordinates"
                .into(),
        );
    }
    super::check_countable(labels).and(super::check_countable(centres))
}

impl Definition for Nearest {
    fn name(&self) -> &'static str {
        "nearest"
    }

    fn reads(&self) -> Vec<Plane> {
        [&self.points[..], &[self.centres, self.scales]].concat()
    }

    fn writes(&self) -> Vec<Plane> {
        vec![self.labels, self.distances]
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.points
            .iter_mut()
            .chain([&mut self.centres, &mut self.scales, &mut self.labels, &mut self.distances])
            .collect()
    }

    fn integers(&self) -> Vec<Plane> {
        vec![self.labels]
    }

    fn check(&self) -> Result<(), String> {
        if self.scales.size() != (1, self.centres.cols)
            || self.distances.size() != self.labels.size()
        {
            return Err(
                "it needs a scale for each coordinate, and a distance for each label".into()
            );
        }
        check_points(&self.points, self.labels, self.centres)
    }

    fn reach(&self) -> Reach {
        Reach::Global("its points have their places in the whole image")
    }
}

impl Definition for Centroids {
    fn name(&self) -> &'static str {
        "centroids"
    }

    fn reads(&self) -> Vec<Plane> {
        [&self.points[..], &[self.labels, self.previous]].concat()
    }

    fn writes(&self) -> Vec<Plane> {
        vec![self.centres]
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.points
            .iter_mut()
            .chain([&mut self.labels, &mut self.previous, &mut self.centres])
            .collect()
    }

    fn integers(&self) -> Vec<Plane> {
        vec![self.labels]
    }

    fn check(&self) -> Result<(), String> {
        if self.previous.size() != self.centres.size() {
            return Err("its old and new centres must have one size".into());
        }
        check_points(&self.points, self.labels, self.centres)
    }

    fn reach(&self) -> Reach {
        Reach::Global("a cluster may span the whole image")
    }
}
