//! The options of the contourlet transform and its halves.

use clap::Args;
use subband::{
    Boundary, Contourlet, ContourletMethod, DirectionalBank, DirectionalFilter, Nsct,
    NsctDirectional, NsctPyramid, NsctTree, Pyramid, PyramidFilter,
};

use crate::args::Pictures;

#[derive(Args)]
pub struct ContourletArgs {
    /// The depth of each scale, finest first: n gives 2^n directions, 0 a wavelet step [0 to 6]
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "4,3,2", action = clap::ArgAction::Set)]
    depths: Vec<usize>,
    /// The depths in the MATLAB toolbox's order, coarsest first
    #[arg(long, value_name = "N,...", value_delimiter = ',', conflicts_with = "depths", action = clap::ArgAction::Set)]
    nlevs: Option<Vec<usize>>,
    /// lifting, or dense fan filters by direct or fft convolution, for --directional 9-7 and 5-3
    #[arg(long, value_name = "METHOD", default_value_t)]
    method: ContourletMethod,
    #[command(flatten)]
    pyramid: PyramidOptions,
    #[command(flatten)]
    bank: BankOptions,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
pub struct NsctArgs {
    /// The depth of each scale, finest first: n gives 2^n directions [0 to 6]
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "3,3,2", action = clap::ArgAction::Set)]
    depths: Vec<usize>,
    /// The depths in the MATLAB toolbox's order, coarsest first
    #[arg(long, value_name = "N,...", value_delimiter = ',', conflicts_with = "depths", action = clap::ArgAction::Set)]
    nlevs: Option<Vec<usize>>,
    /// The pyramid's filter: maxflat, pyr or pyrexc
    #[arg(long, value_name = "FILTER", default_value_t)]
    pyramid: NsctPyramid,
    /// The directional filter: dmaxflat7 or pkva
    #[arg(long, value_name = "FILTER", default_value_t)]
    directional: NsctDirectional,
    /// wedge, or toolbox (whose bands are no wedges from depth 4 on) [default: wedge, or toolbox for a .mat file]
    #[arg(long, value_name = "TREE")]
    tree: Option<NsctTree>,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
pub struct PyramidArgs {
    /// The number of bandpass images [1 to 16]
    #[arg(long, value_name = "N", default_value_t = 3)]
    scales: usize,
    #[command(flatten)]
    pyramid: PyramidOptions,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
pub struct DfbArgs {
    /// The depth of the tree, which gives 2^N directions [1 to 6]
    #[arg(long, value_name = "N", default_value_t = 3)]
    depth: usize,
    #[command(flatten)]
    bank: BankOptions,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
struct PyramidOptions {
    /// The pyramid's filter: 9-7, 5-3, Burt or pkva
    #[arg(long, value_name = "FILTER", default_value_t)]
    pyramid: PyramidFilter,
}

#[derive(Args)]
struct BankOptions {
    /// The directional filter: pkva, pkva8, pkva6, 9-7, 5-3 or haar
    #[arg(long, value_name = "FILTER", default_value_t)]
    directional: DirectionalFilter,
    /// periodic, or toolbox (with the MATLAB toolbox's seam) [default: periodic, or toolbox for a .mat file]
    #[arg(long, value_name = "RULE")]
    boundary: Option<Boundary>,
}

/// The variant that is `named`, or else the one that suits the output.
fn variant<V: Default>(named: Option<V>, toolbox: V, files: &Pictures) -> V {
    named.or(files.are_for_matlab().then_some(toolbox)).unwrap_or_default()
}

fn finest_first(depths: &[usize], nlevs: &Option<Vec<usize>>) -> Vec<usize> {
    nlevs.as_ref().map_or(depths.to_vec(), |nlevs| nlevs.iter().rev().copied().collect())
}

impl NsctArgs {
    pub fn transform(&self) -> Nsct {
        Nsct::new(finest_first(&self.depths, &self.nlevs))
            .with_pyramid(self.pyramid)
            .with_directional(self.directional)
            .with_tree(variant(self.tree, NsctTree::Toolbox, &self.input))
    }
}

impl ContourletArgs {
    pub fn transform(&self) -> Contourlet {
        Contourlet::new(finest_first(&self.depths, &self.nlevs))
            .with_method(self.method)
            .with_pyramid(self.pyramid.pyramid)
            .with_directional(self.bank.directional)
            .with_boundary(variant(self.bank.boundary, Boundary::Toolbox, &self.input))
    }
}

impl PyramidArgs {
    pub fn transform(&self) -> Pyramid {
        Pyramid::new(self.scales).with_filter(self.pyramid.pyramid)
    }
}

impl DfbArgs {
    pub fn transform(&self) -> DirectionalBank {
        DirectionalBank::new(self.depth).with_filter(self.bank.directional).with_boundary(variant(
            self.bank.boundary,
            Boundary::Toolbox,
            &self.input,
        ))
    }
}
