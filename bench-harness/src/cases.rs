//! What is timed.

use subband::{Contourlet, DirectionalFilter, Layout, PyramidFilter, Result};

/// `(rows, cols)`.
pub type Size = (usize, usize);

/// Which part of a plan a case runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// From the picture to the coefficients.
    Forward,
    /// From the coefficients to the picture.
    Inverse,
}

/// A transform with its settings, and the sizes that it is timed at.
pub struct Family {
    /// The start of its cases' names.
    pub name: &'static str,
    /// The transform for a size.
    pub layout: fn(Size) -> Result<Layout>,
    /// Its cases.
    pub works: &'static [Work],
    /// The sizes for a GPU.
    pub gpu_sizes: &'static [Size],
    /// The sizes for the CPU.
    pub cpu_sizes: &'static [Size],
}

const CONTOURLET_SIZES: &[Size] = &[(512, 512), (2048, 2048), (2160, 3840), (8192, 8192)];

/// Every family.
pub const FAMILIES: &[Family] = &[
    Family {
        name: "contourlet-thesis",
        layout: |size| {
            Layout::new(
                Contourlet::new([2])
                    .with_pyramid(PyramidFilter::Cdf53)
                    .with_directional(DirectionalFilter::Cdf97),
                size,
            )
        },
        works: &[Work::Forward, Work::Inverse],
        gpu_sizes: CONTOURLET_SIZES,
        cpu_sizes: &[(4096, 4096)],
    },
    Family {
        name: "contourlet-default",
        layout: |size| Layout::new(Contourlet::default(), size),
        works: &[Work::Forward, Work::Inverse],
        gpu_sizes: CONTOURLET_SIZES,
        cpu_sizes: &[(4096, 4096)],
    },
];

impl Family {
    /// The name of one of its cases.
    pub fn case(&self, work: Work) -> String {
        format!("{}-{}", self.name, format!("{work:?}").to_lowercase())
    }
}
