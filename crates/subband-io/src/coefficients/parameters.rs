//! A transform as a coefficient file names it. Variants may be added, but none may change.

use std::any::Any;

use serde::{Deserialize, Serialize};
use subband_backend::{Layout, Result, Shape, Transform};
use subband_transforms::{
    Atrous, Contourlet, DirectionalBank, Dwt, Nsct, Pyramid, ReversibleDwt, Swt, Wavelet,
};

use crate::fs::file::Fault;

#[derive(Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "kebab-case")]
pub(crate) enum Parameters {
    Contourlet {
        depths: Vec<usize>,
        pyramid: String,
        directional: String,
        boundary: String,
    },
    Pyramid {
        scales: usize,
        pyramid: String,
    },
    Dfb {
        depth: usize,
        directional: String,
        boundary: String,
    },
    Dwt {
        wavelet: Filters,
        levels: usize,
        mode: String,
        scaling: String,
        #[serde(default = "two", skip_serializing_if = "is_two")]
        dims: usize,
    },
    Swt {
        wavelet: Filters,
        levels: usize,
        mode: String,
        scaling: String,
        #[serde(default = "two", skip_serializing_if = "is_two")]
        dims: usize,
    },
    Atrous {
        levels: usize,
    },
    ReversibleDwt {
        levels: usize,
    },
    Nsct {
        depths: Vec<usize>,
        pyramid: String,
        directional: String,
        tree: String,
    },
}

fn two() -> usize {
    2
}

fn is_two(dims: &usize) -> bool {
    *dims == 2
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a wavelet's name, or its four filters")]
pub(crate) enum Filters {
    Named(String),
    Own([Vec<f64>; 4]),
}

impl Filters {
    fn of(wavelet: &Wavelet) -> Self {
        match wavelet.name() {
            Some(name) => Self::Named(name.into()),
            None => Self::Own(wavelet.filters().map(Vec::from)),
        }
    }

    fn wavelet(self) -> Result<Wavelet> {
        match self {
            Self::Named(name) => name.parse(),
            Self::Own(filters) => Wavelet::from_filters(filters),
        }
    }
}

impl Parameters {
    pub fn of(transform: &dyn Transform) -> Result<Self, Fault> {
        let any: &dyn Any = transform;
        Ok(if let Some(contourlet) = any.downcast_ref::<Contourlet>() {
            Self::Contourlet {
                depths: contourlet.depths().to_vec(),
                pyramid: contourlet.pyramid().to_string(),
                directional: contourlet.directional().to_string(),
                boundary: contourlet.boundary().to_string(),
            }
        } else if let Some(nsct) = any.downcast_ref::<Nsct>() {
            Self::Nsct {
                depths: nsct.depths().to_vec(),
                pyramid: nsct.pyramid().to_string(),
                directional: nsct.directional().to_string(),
                tree: nsct.tree().to_string(),
            }
        } else if let Some(pyramid) = any.downcast_ref::<Pyramid>() {
            Self::Pyramid { scales: pyramid.scales(), pyramid: pyramid.filter().to_string() }
        } else if let Some(bank) = any.downcast_ref::<DirectionalBank>() {
            Self::Dfb {
                depth: bank.depth(),
                directional: bank.filter().to_string(),
                boundary: bank.boundary().to_string(),
            }
        } else if let Some(dwt) = any.downcast_ref::<Dwt>() {
            Self::Dwt {
                wavelet: Filters::of(dwt.wavelet()),
                levels: dwt.levels(),
                mode: dwt.mode().to_string(),
                scaling: dwt.scaling().to_string(),
                dims: dwt.dims(),
            }
        } else if let Some(swt) = any.downcast_ref::<Swt>() {
            Self::Swt {
                wavelet: Filters::of(swt.wavelet()),
                levels: swt.levels(),
                mode: swt.mode().to_string(),
                scaling: swt.scaling().to_string(),
                dims: swt.dims(),
            }
        } else if let Some(atrous) = any.downcast_ref::<Atrous>() {
            Self::Atrous { levels: atrous.levels() }
        } else if let Some(reversible) = any.downcast_ref::<ReversibleDwt>() {
            Self::ReversibleDwt { levels: reversible.levels() }
        } else {
            return Err(format!("the file format has no name for {transform:?}").into());
        })
    }

    /// The names of its pyramid filter and its directional filter.
    pub fn filters(&self) -> [Option<&str>; 2] {
        match self {
            Self::Contourlet { pyramid, directional, .. }
            | Self::Nsct { pyramid, directional, .. } => [Some(pyramid), Some(directional)],
            Self::Pyramid { pyramid, .. } => [Some(pyramid), None],
            Self::Dfb { directional, .. } => [None, Some(directional)],
            _ => [None; 2],
        }
    }

    pub fn layout(self, shape: Shape) -> Result<Layout> {
        match self {
            Self::Contourlet { depths, pyramid, directional, boundary } => {
                let filtered = Contourlet::new(depths)
                    .with_pyramid(pyramid.parse()?)
                    .with_directional(directional.parse()?);
                Layout::new(filtered.with_boundary(boundary.parse()?), shape)
            }
            Self::Nsct { depths, pyramid, directional, tree } => {
                let filtered = Nsct::new(depths)
                    .with_pyramid(pyramid.parse()?)
                    .with_directional(directional.parse()?);
                Layout::new(filtered.with_tree(tree.parse()?), shape)
            }
            Self::Pyramid { scales, pyramid } => {
                Layout::new(Pyramid::new(scales).with_filter(pyramid.parse()?), shape)
            }
            Self::Dfb { depth, directional, boundary } => {
                let bank = DirectionalBank::new(depth).with_filter(directional.parse()?);
                Layout::new(bank.with_boundary(boundary.parse()?), shape)
            }
            Self::Dwt { wavelet, levels, mode, scaling, dims } => {
                let dwt = Dwt::new(wavelet.wavelet()?, levels).with_mode(mode.parse()?);
                Layout::new(dwt.with_scaling(scaling.parse()?).with_dims(dims), shape)
            }
            Self::Swt { wavelet, levels, mode, scaling, dims } => {
                let swt = Swt::new(wavelet.wavelet()?, levels).with_mode(mode.parse()?);
                Layout::new(swt.with_scaling(scaling.parse()?).with_dims(dims), shape)
            }
            Self::Atrous { levels } => Layout::new(Atrous::new(levels), shape),
            Self::ReversibleDwt { levels } => Layout::new(ReversibleDwt::new(levels), shape),
        }
    }
}
