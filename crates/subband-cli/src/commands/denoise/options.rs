//! The options of denoising.

use std::str::FromStr;

use clap::{Args, ValueEnum};
use subband::{
    Atrous, Boundary, CollaborativePreset, Contourlet, DenoiseMethod, Denoiser, Error, Noise, Nsct,
    NsctTree, Result, Shrink, Threshold,
};

use crate::report::Failure;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Method {
    /// Rebuild each patch from similar ones: the best
    Collaborative,
    /// Diffusion that adapts to each neighbourhood
    Lfad,
    /// Shrink the à trous transform's details: the fastest
    Atrous,
    /// Shrink a contourlet's details
    Contourlet,
    /// Shrink a nonsubsampled contourlet's details
    Nsct,
}

#[derive(Clone, Copy, ValueEnum)]
enum LfadMode {
    /// Diffusion along edges, stopped by an estimate of the error
    Plus,
    /// The published diffusion, stopped in the same way
    Blind,
    /// The published method, which needs --clean: for experiments
    Oracle,
}

#[derive(Args)]
pub struct DenoiseOptions {
    /// How to denoise [default: the one whose options are given, or else collaborative; in a stream, atrous]
    #[arg(long, value_name = "METHOD")]
    method: Option<Method>,
    /// The standard deviation of white noise, in the image's units [default: estimated for each plane]
    #[arg(long, value_name = "SIGMA", allow_negative_numbers = true)]
    pub sigma: Option<f64>,
    /// auto (level, correlation and dependence on brightness are estimated), camera (the same, but bolder: for photographs),
    /// gaussian (the same at any brightness), speckle (sigma times the level) or poisson (sigma times its root)
    #[arg(long, value_name = "KIND", default_value_t)]
    pub noise: Noise,
    /// Multiply the noise that is assumed: above 1 removes more [default: 1]
    #[arg(long, value_name = "FACTOR", allow_negative_numbers = true)]
    strength: Option<f64>,
    /// collaborative: default, or fast, which takes about a third of the time
    #[arg(long, value_name = "PRESET")]
    preset: Option<CollaborativePreset>,
    /// lfad: what diffuses, and what stops it [default: plus]
    #[arg(long, value_name = "MODE")]
    lfad_mode: Option<LfadMode>,
    /// lfad: the roughness that stops diffusion [default: 0.16 for plus, and 0.6 otherwise]
    #[arg(long, value_name = "LAMBDA", allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// lfad: the steps of diffusion, 1 to 256 [default: 24 for plus, and 64 otherwise]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// atrous, contourlet, nsct: local (BayesShrink over 7x7), bayes, universal, a number of sigmas, or two for the finest scale and the rest [default: local]
    #[arg(long, value_name = "RULE", allow_negative_numbers = true)]
    threshold: Option<Threshold>,
    /// atrous, contourlet, nsct: soft or hard [default: soft]
    #[arg(long, value_name = "RULE")]
    shrink: Option<Shrink>,
    /// atrous: the number of levels, 1 to 16 [default: 4]
    #[arg(long, value_name = "N")]
    levels: Option<usize>,
    /// contourlet, nsct: the depth of each scale, finest first [default: 4,3,2]
    #[arg(long, value_name = "N,...", value_delimiter = ',', action = clap::ArgAction::Set)]
    depths: Option<Vec<usize>>,
    /// contourlet, nsct: the samples mirrored around the image [default: 32]
    #[arg(long, value_name = "N")]
    margin: Option<usize>,
    /// contourlet, nsct: the pyramid's filter, as in that command
    #[arg(long, value_name = "FILTER")]
    pyramid: Option<String>,
    /// contourlet, nsct: the directional filter, likewise
    #[arg(long, value_name = "FILTER")]
    directional: Option<String>,
    /// contourlet: periodic or toolbox [default: periodic]
    #[arg(long, value_name = "RULE")]
    boundary: Option<Boundary>,
    /// nsct: wedge or toolbox [default: wedge]
    #[arg(long, value_name = "TREE")]
    tree: Option<NsctTree>,
}

impl DenoiseOptions {
    /// Each group of options that has any given, with the methods that take it.
    fn given(&self) -> impl Iterator<Item = (&'static str, &'static [Method])> {
        use Method::{Atrous, Collaborative, Contourlet, Lfad, Nsct};
        let filters = self.depths.is_some()
            || self.margin.is_some()
            || self.pyramid.is_some()
            || self.directional.is_some();
        let groups: [(bool, _, &[_]); 7] = [
            (self.preset.is_some(), "options such as --preset", &[Collaborative]),
            (
                self.lfad_mode.is_some() || self.lambda.is_some() || self.steps.is_some(),
                "--lfad-mode, --lambda and --steps",
                &[Lfad],
            ),
            (self.levels.is_some(), "options such as --levels", &[Atrous]),
            (self.boundary.is_some(), "options such as --boundary", &[Contourlet]),
            (self.tree.is_some(), "options such as --tree", &[Nsct]),
            (filters, "--depths, --margin, --pyramid and --directional", &[Nsct, Contourlet]),
            (
                self.threshold.is_some() || self.shrink.is_some(),
                "--threshold and --shrink",
                &[Atrous, Contourlet, Nsct],
            ),
        ];
        groups.into_iter().filter(|group| group.0).map(|(_, options, methods)| (options, methods))
    }

    /// The denoiser, once its settings are checked. Only the oracle needs the image to be known `clean`.
    pub fn denoiser(&self, usual: Method, clean: bool) -> Result<Denoiser, Failure> {
        let mut denoiser = Denoiser::new(self.method(usual).map_err(Failure::usage)?);
        denoiser.noise = self.noise;
        denoiser.sigma = self.sigma;
        denoiser.strength = self.strength;
        denoiser.preset = self.preset;
        denoiser.lambda = self.lambda;
        denoiser.steps = self.steps;
        denoiser.threshold = self.threshold;
        denoiser.shrink = self.shrink;
        denoiser.margin = self.margin;
        denoiser.check().map_err(Failure::usage)?;
        if denoiser.method == DenoiseMethod::LfadOracle && !clean {
            let why =
                "--lfad-mode oracle needs the image without noise, which denoise takes as --clean";
            return Err(Failure::Usage(why.into()));
        }
        Ok(denoiser)
    }

    fn method(&self, usual: Method) -> Result<DenoiseMethod> {
        let method =
            self.method.or(self.given().next().map(|(_, methods)| methods[0])).unwrap_or(usual);
        if let Some((options, methods)) =
            self.given().find(|(_, methods)| !methods.contains(&method))
        {
            let names = Vec::from_iter(
                methods
                    .iter()
                    .filter_map(|method| Some(method.to_possible_value()?.get_name().to_owned())),
            );
            return Err(Error::Invalid(format!(
                "{options} belong to --method {}",
                names.join(" or ")
            )));
        }
        let depths = self.depths.clone().unwrap_or(DenoiseMethod::DEPTHS.into());
        Ok(match (method, self.lfad_mode) {
            (Method::Collaborative, _) => DenoiseMethod::Collaborative,
            (Method::Lfad, None | Some(LfadMode::Plus)) => DenoiseMethod::Lfad,
            (Method::Lfad, Some(LfadMode::Blind)) => DenoiseMethod::LfadBlind,
            (Method::Lfad, Some(LfadMode::Oracle)) => DenoiseMethod::LfadOracle,
            (Method::Atrous, _) => {
                DenoiseMethod::Atrous(Atrous::new(self.levels.unwrap_or(DenoiseMethod::LEVELS)))
            }
            (Method::Contourlet, _) => DenoiseMethod::Contourlet(
                Contourlet::new(depths)
                    .with_pyramid(named(&self.pyramid)?)
                    .with_directional(named(&self.directional)?)
                    .with_boundary(self.boundary.unwrap_or_default()),
            ),
            (Method::Nsct, _) => DenoiseMethod::Nsct(
                Nsct::new(depths)
                    .with_pyramid(named(&self.pyramid)?)
                    .with_directional(named(&self.directional)?)
                    .with_tree(self.tree.unwrap_or_default()),
            ),
        })
    }
}

fn named<T: FromStr<Err = Error> + Default>(name: &Option<String>) -> Result<T> {
    name.as_deref().map_or(Ok(T::default()), str::parse)
}
