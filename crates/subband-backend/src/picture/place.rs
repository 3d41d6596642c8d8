//! Where an image's samples are: on the map, in a scanner, or just apart from each other.

use serde::{Deserialize, Serialize};

/// The tags of OGC's GeoTIFF 1.1 as they were stored, since they need not be understood to be kept. Any may be empty.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Geo {
    /// The directory of keys, which names the coordinate system.
    pub keys: Vec<u16>,
    /// The numbers that keys refer to.
    pub doubles: Vec<f64>,
    /// The text that keys refer to.
    pub text: Vec<u8>,
    /// A pixel's size along x, y and z.
    pub pixel_scale: Vec<f64>,
    /// Six numbers for each control point: its column, row and height, and its place on the map.
    pub tiepoints: Vec<f64>,
    /// A matrix of 4x4 from pixels to the map, by rows.
    pub matrix: Vec<f64>,
    /// The 92 numbers of a satellite's rational polynomial camera.
    pub rpc: Vec<f64>,
}

impl Geo {
    pub(super) fn shift(&mut self, [row, col]: [f64; 2]) {
        for point in self.tiepoints.chunks_exact_mut(6) {
            point[0] -= col;
            point[1] -= row;
        }
        for line in self.matrix.chunks_exact_mut(4) {
            line[3] += line[0] * col + line[1] * row;
        }
        if let [_, _, line_offset, sample_offset, ..] = &mut self.rpc[..] {
            *line_offset -= row;
            *sample_offset -= col;
        }
    }
}

/// From a sample's column, row and slice to a place that grows to the patient's right, front and top.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct VoxelTransform {
    /// NIfTI's number for the frame, such as 1 for the scanner's.
    pub code: i16,
    /// Its three rows, which each end in their offset.
    pub matrix: [[f64; 4]; 3],
}

impl VoxelTransform {
    pub(super) fn shift(&mut self, [row, col]: [f64; 2]) {
        self.matrix.iter_mut().for_each(|line| line[3] += line[0] * col + line[1] * row);
    }
}

/// The distances between samples, as far as they are known.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Spacing {
    /// Between columns, rows and slices.
    pub lengths: [Option<f64>; 3],
    /// The unit of each, as the file spelt it, or nothing.
    pub units: [String; 3],
    /// Between frames.
    pub interval: Option<f64>,
    /// Its unit, or nothing.
    pub time_unit: String,
}
