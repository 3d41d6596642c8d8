//! What is timed.

use subband::{
    Atrous, Boundary, Contourlet, DirectionalFilter, Dwt, Extension, Layout, Nsct, PyramidFilter,
    Result, Swt, Transform,
};

/// `(rows, cols)`.
pub type Size = (usize, usize);

/// A transform, given the size.
pub type LayoutFor = fn(Size) -> Result<Layout>;

/// Which part of a plan a case runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// From the image to the coefficients.
    Forward,
    /// From the coefficients to the image.
    Inverse,
    /// One and then the other.
    Roundtrip,
    /// The forward transform's adjoint, which is its backward pass in a network.
    ForwardAdjoint,
    /// The inverse's adjoint.
    InverseAdjoint,
}

/// A transform with its settings, and the sizes that it is timed at.
pub struct Family {
    /// The start of its cases' names.
    pub name: &'static str,
    /// The transform for a size.
    pub layout: LayoutFor,
    /// Its cases.
    pub works: &'static [Work],
    /// The sizes for a GPU.
    pub gpu_sizes: &'static [Size],
    /// The sizes for the CPU.
    pub cpu_sizes: &'static [Size],
}

const CONTOURLET_SIZES: &[Size] = &[(512, 512), (2048, 2048), (2160, 3840), (8192, 8192)];

const WAVELET_SIZES: &[Size] = &[(512, 512), (2048, 2048), (8192, 8192)];

pub(crate) fn short_filters() -> Contourlet {
    Contourlet::new([2])
        .with_pyramid(PyramidFilter::Cdf53)
        .with_directional(DirectionalFilter::Cdf97)
        .with_boundary(Boundary::Toolbox)
}

pub(crate) fn dwt(wavelet: &str, mode: Extension, size: Size) -> Result<Layout> {
    Layout::new(Dwt::new(wavelet.parse()?, 3).with_mode(mode), size)
}

const fn wavelets(name: &'static str, works: &'static [Work], layout: LayoutFor) -> Family {
    Family { name, layout, works, gpu_sizes: WAVELET_SIZES, cpu_sizes: &[(2048, 2048)] }
}

/// A volume has as many slices as rows.
fn volume(wavelet: &str, (rows, cols): Size) -> Result<Layout> {
    let dwt = Dwt::new(wavelet.parse()?, 3).with_mode(Extension::Periodization);
    Layout::new(dwt.with_dims(3), (rows, rows, cols))
}

const fn both_ways(name: &'static str, sizes: &'static [Size], layout: LayoutFor) -> Family {
    Family {
        name,
        layout,
        works: &[Work::Forward, Work::Inverse],
        gpu_sizes: sizes,
        cpu_sizes: sizes,
    }
}

const fn other_mode(name: &'static str, layout: LayoutFor) -> Family {
    Family {
        name,
        layout,
        works: &[Work::Forward],
        gpu_sizes: WAVELET_SIZES.split_at(1).1,
        cpu_sizes: &[],
    }
}

const MAP_SIZES: &[Size] = &[(7, 7), (14, 14), (28, 28), (56, 56)];

/// The pixels of a network's feature maps at one layer: 256 images with 256 channels of 14x14.
pub(crate) const MAP_PIXELS: usize = 65536 * 14 * 14;

/// As many maps of `size` as have `pixels` together.
fn maps_of(transform: impl Transform, pixels: usize, (rows, cols): Size) -> Result<Layout> {
    Layout::new(transform, (pixels.div_ceil(rows * cols), rows, cols))
}

const fn maps(name: &'static str, layout: LayoutFor) -> Family {
    Family {
        name,
        layout,
        works: &[Work::Forward, Work::Inverse, Work::ForwardAdjoint, Work::InverseAdjoint],
        gpu_sizes: MAP_SIZES,
        cpu_sizes: &[(14, 14)],
    }
}

/// Every family.
pub const FAMILIES: &[Family] = &[
    Family {
        name: "contourlet-short",
        layout: |size| Layout::new(short_filters(), size),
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
    Family {
        name: "nsct",
        layout: |size| Layout::new(Nsct::default(), size),
        works: &[Work::Forward, Work::Inverse],
        gpu_sizes: &[(512, 512), (2048, 2048)],
        cpu_sizes: &[(512, 512)],
    },
    wavelets("dwt-haar", &[Work::Forward, Work::Inverse], |size| {
        dwt("haar", Extension::Periodization, size)
    }),
    wavelets("dwt-bior4.4", &[Work::Forward, Work::Inverse], |size| {
        dwt("bior4.4", Extension::Periodization, size)
    }),
    other_mode("dwt-bior4.4-zero", |size| dwt("bior4.4", Extension::Zero, size)),
    other_mode("dwt-bior4.4-constant", |size| dwt("bior4.4", Extension::Constant, size)),
    other_mode("dwt-bior4.4-symmetric", |size| dwt("bior4.4", Extension::Symmetric, size)),
    other_mode("dwt-bior4.4-reflect", |size| dwt("bior4.4", Extension::Reflect, size)),
    other_mode("dwt-bior4.4-periodic", |size| dwt("bior4.4", Extension::Periodic, size)),
    other_mode("dwt-bior4.4-smooth", |size| dwt("bior4.4", Extension::Smooth, size)),
    other_mode("dwt-bior4.4-antisymmetric", |size| dwt("bior4.4", Extension::Antisymmetric, size)),
    other_mode("dwt-bior4.4-antireflect", |size| dwt("bior4.4", Extension::Antireflect, size)),
    both_ways("dwt3-haar", &[(512, 512)], |size| volume("haar", size)),
    both_ways("dwt3-bior4.4", &[(512, 512)], |size| volume("bior4.4", size)),
    both_ways("dwt1-db4", &[(64, 1 << 20)], |size| {
        Layout::new(
            Dwt::new("db4".parse()?, 3).with_mode(Extension::Periodization).with_dims(1),
            size,
        )
    }),
    wavelets("swt-bior4.4", &[Work::Roundtrip], |size| {
        Layout::new(Swt::new("bior4.4".parse()?, 3), size)
    }),
    wavelets("atrous", &[Work::Roundtrip], |size| Layout::new(Atrous::new(3), size)),
    maps("maps-haar", |size| maps_of(Dwt::new("haar".parse()?, 1), MAP_PIXELS, size)),
    maps("maps-db4", |size| maps_of(Dwt::new("db4".parse()?, 1), MAP_PIXELS, size)),
    maps("maps-contourlet", |size| maps_of(Contourlet::new([3]), MAP_PIXELS, size)),
    maps("maps-swt-db2", |size| maps_of(Swt::new("db2".parse()?, 1), MAP_PIXELS / 4, size)),
    maps("maps-atrous", |size| maps_of(Atrous::new(1), MAP_PIXELS / 4, size)),
    maps("maps-nsct", |size| maps_of(Nsct::new([2]), MAP_PIXELS / 4, size)),
];

impl Family {
    /// The name of one of its cases.
    pub fn case(&self, work: Work) -> String {
        format!("{}-{}", self.name, format!("{work:?}").to_lowercase().replace("adj", "-adj"))
    }
}
