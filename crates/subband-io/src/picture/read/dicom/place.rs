//! Where frames lie in the patient, as in section C.7.6.2 of PS3.3.

use dicom_dictionary_std::tags;
use subband_backend::{AxisKind, Metadata, VoxelTransform};

use crate::formats::dicom::Item;
use crate::formats::units::{finite, positive};

type Vector = [f64; 3];

/// Positions that differ by less than this many millimetres are one. Headers round them.
const SAME_PLACE: f64 = 0.01;
/// A slice may lie this share of a step from its place on an even grid.
const UNEVEN: f64 = 0.05;

fn between(from: Vector, to: Vector) -> Vector {
    [0, 1, 2].map(|axis| to[axis] - from[axis])
}

fn dot(one: Vector, other: Vector) -> f64 {
    (0..3).map(|axis| one[axis] * other[axis]).sum()
}

fn length(vector: Vector) -> f64 {
    dot(vector, vector).sqrt()
}

/// One frame's place.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    /// Between its columns, its rows, and it and the next.
    sizes: [Option<f64>; 3],
    /// Its first sample, and the directions along a row, down a column and through it.
    frame: Option<(Vector, [Vector; 3])>,
}

impl Slice {
    pub fn of(elements: &Item, frame: usize) -> Self {
        let measures = elements.of_frame(frame, tags::PIXEL_MEASURES_SEQUENCE);
        let pixel =
            measures.numbers(tags::PIXEL_SPACING).or(elements.numbers(tags::IMAGER_PIXEL_SPACING));
        let [down, across] = pixel.unwrap_or_default();
        let gap = [tags::SPACING_BETWEEN_SLICES, tags::SLICE_THICKNESS].into_iter();
        let gap = gap.filter_map(|tag| positive(measures.numbers::<1>(tag)?[0].abs())).next();
        let place = || {
            let own = |group| elements.of_frame(frame, group);
            let [a, b, c, d, e, f] =
                own(tags::PLANE_ORIENTATION_SEQUENCE).numbers(tags::IMAGE_ORIENTATION_PATIENT)?;
            let position: Vector =
                own(tags::PLANE_POSITION_SEQUENCE).numbers(tags::IMAGE_POSITION_PATIENT)?;
            let normal = [b * f - c * e, c * d - a * f, a * e - b * d];
            // A dose's frames are given as distances from its first.
            let offset = |frame| finite(elements.texts(tags::GRID_FRAME_OFFSET_VECTOR).nth(frame)?);
            let shift = offset(frame).zip(offset(0)).map_or(0.0, |(own, first)| own - first);
            let position = [0, 1, 2].map(|axis| position[axis] + shift * normal[axis]);
            let sound = (length(normal) - 1.0).abs() < 0.01 && length(position) < 1e9;
            sound.then_some((position, [[a, b, c], [d, e, f], normal]))
        };
        Self { sizes: [positive(across), positive(down), gap], frame: place() }
    }

    /// How far it lies along its normal.
    pub fn height(&self) -> Option<f64> {
        self.frame.map(|(position, [.., normal])| dot(position, normal))
    }

    pub fn is_at(&self, other: &Self) -> bool {
        self.height()
            .zip(other.height())
            .is_some_and(|(own, other)| (own - other).abs() < SAME_PLACE)
    }

    fn check_like(&self, other: &Self) -> Result<(), String> {
        let turned = self.frame.zip(other.frame).is_some_and(|((_, own), (_, other))| {
            (0..2).any(|n| length(between(own[n], other[n])) > 1e-3)
        });
        let ratio = |n: usize| other.sizes[n].unwrap_or(1.0) / self.sizes[n].unwrap_or(1.0);
        if turned || (0..2).any(|n| (ratio(n) - 1.0).abs() > 1e-3) {
            return Err("its slices differ in their orientation or their pixels' size".into());
        }
        Ok(())
    }

    /// Says why `other`, which is as high, is not the same slice at another time.
    pub fn check_repeat(&self, other: &Self) -> Result<(), String> {
        self.check_like(other)?;
        match self.frame.zip(other.frame) {
            Some((own, other)) if length(between(own.0, other.0)) >= SAME_PLACE => {
                Err("some of its slices lie side by side in one plane".into())
            }
            _ => Ok(()),
        }
    }

    /// Fills in the place of a volume of `slices`, and its depth as the last axis, or says why they make none.
    pub fn describe(slices: &[Self], metadata: &mut Metadata) -> Result<(), String> {
        let (first, count) = (slices[0], slices.len());
        let spacing = &mut metadata.spacing;
        spacing.lengths = [first.sizes[0], first.sizes[1], first.sizes[0].and(first.sizes[2])];
        spacing.units.fill(first.sizes[0].map_or("", |_| "mm").into());
        let Some(frames) = slices.iter().map(|slice| slice.frame).collect::<Option<Vec<_>>>()
        else {
            metadata.axes.extend((count > 1).then_some((AxisKind::Other, count)));
            return Ok(());
        };
        let (start, directions @ [.., normal]) = frames[0];
        slices.iter().try_for_each(|slice| first.check_like(slice))?;
        let step = match count {
            1 => normal.map(|part| part * first.sizes[2].unwrap_or(1.0)),
            _ => between(start, frames[count - 1].0).map(|part| part / (count - 1) as f64),
        };
        let strays = |(number, frame): (usize, &(Vector, _))| {
            let even = [0, 1, 2].map(|axis| start[axis] + number as f64 * step[axis]);
            length(between(even, frame.0)) > UNEVEN * length(step)
        };
        if length(step) < SAME_PLACE || frames.iter().enumerate().any(strays) {
            let gaps = frames.windows(2).map(|pair| length(between(pair[0].0, pair[1].0)));
            let [least, most] =
                [f64::min, f64::max].map(|pick| gaps.clone().reduce(pick).unwrap_or_default());
            return Err(format!(
                "its slices are not evenly spaced, but from {least:.3} to {most:.3} mm apart"
            ));
        }
        spacing.lengths[2] = Some(length(step));
        spacing.units.fill("mm".into());
        let [x, y] =
            [0, 1].map(|axis| directions[axis].map(|part| part * first.sizes[axis].unwrap_or(1.0)));
        // DICOM's first two axes grow to the left and the back.
        let matrix = [(0, -1.0), (1, -1.0), (2, 1.0)]
            .map(|(n, sign)| [x[n], y[n], step[n], start[n]].map(|part| sign * part));
        let sound = matrix.as_flattened().iter().all(|number| number.is_finite());
        [metadata.qform, metadata.sform] = [sound.then_some(VoxelTransform { code: 1, matrix }); 2];
        metadata.axes.push((AxisKind::Depth, count));
        Ok(())
    }
}
