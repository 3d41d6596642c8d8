//! The options of denoising.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use subband::{
    Boundary, Contourlet, Denoise, Error, Lfad, LfadOracle, Noise, NoiseLevel, Nsct, NsctTree,
    Operator, Result, Shrink, Threshold,
};

use super::Inputs;

#[derive(Args)]
pub struct DenoiseArgs {
    #[command(flatten)]
    pub options: DenoiseOptions,
    /// The picture (.png, .jpg, .tif or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Print the PSNR against this picture
    #[arg(long, value_name = "FILE")]
    pub clean: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Method {
    /// Diffusion that adapts to each neighbourhood
    Lfad,
    /// Shrink the à trous transform's details: the fastest
    Atrous,
    /// Shrink a contourlet's details
    Contourlet,
    /// Shrink a nonsubsampled contourlet's details: the best on texture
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
    /// How to denoise [default: the one whose options are given, or else lfad; in a stream, atrous]
    #[arg(long, value_name = "METHOD")]
    method: Option<Method>,
    /// The noise's deviation, in the picture's units [default: estimated for each plane]
    #[arg(long, value_name = "SIGMA", allow_negative_numbers = true)]
    pub sigma: Option<f64>,
    /// gaussian, speckle (sigma times the level) or poisson (sigma times its root)
    #[arg(long, value_name = "KIND", default_value_t)]
    pub noise: Noise,
    /// lfad: what diffuses, and what stops it [default: plus]
    #[arg(long, value_name = "MODE")]
    lfad_mode: Option<LfadMode>,
    /// lfad: the roughness that stops diffusion [default: 0.16 for plus, and 0.6 otherwise]
    #[arg(long, value_name = "LAMBDA", allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// lfad: the steps of diffusion, 1 to 256 [default: 24 for plus, and 64 otherwise]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// All but lfad: local (BayesShrink over 7x7), bayes, universal, a number of sigmas, or two for the finest scale and the rest [default: local]
    #[arg(long, value_name = "RULE", allow_negative_numbers = true)]
    threshold: Option<Threshold>,
    /// All but lfad: soft or hard [default: soft]
    #[arg(long, value_name = "RULE")]
    shrink: Option<Shrink>,
    /// atrous: the number of levels, 1 to 16 [default: 4]
    #[arg(long, value_name = "N")]
    levels: Option<usize>,
    /// contourlet, nsct: the depth of each scale, finest first [default: 4,3,2]
    #[arg(long, value_name = "N,...", value_delimiter = ',', action = clap::ArgAction::Set)]
    depths: Option<Vec<usize>>,
    /// contourlet, nsct: the samples mirrored around the picture [default: 32]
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

pub enum Denoiser {
    /// With what estimates its noise level.
    Blind([Box<dyn Operator>; 2]),
    Oracle(LfadOracle),
}

/// What LFAD needs to know of its pictures.
#[derive(Clone, Copy, Default)]
pub struct Subject {
    pub colour: bool,
    pub range: Option<[f64; 2]>,
}

impl DenoiseOptions {
    /// Each group of options that has any given, with the methods that take it.
    fn given(&self) -> impl Iterator<Item = (&'static str, &'static [Method])> {
        use Method::{Atrous, Contourlet, Lfad, Nsct};
        let filters = self.depths.is_some()
            || self.margin.is_some()
            || self.pyramid.is_some()
            || self.directional.is_some();
        let groups: [(bool, _, &[_]); 6] = [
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

    pub fn method(&self, usual: Method) -> Method {
        self.method.or(self.given().next().map(|(_, methods)| methods[0])).unwrap_or(usual)
    }

    /// The denoiser, once its settings are checked.
    pub fn denoiser(&self, usual: Method, subject: Subject) -> Result<Denoiser> {
        let method = self.method(usual);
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
        let pair: [Box<dyn Operator>; 2] = if method == Method::Lfad {
            let lfad = self.lfad(subject);
            [Box::new(lfad.clone()), Box::new(lfad.noise_level())]
        } else {
            [Box::new(self.shrinking(method)?), Box::new(NoiseLevel::new())]
        };
        pair[0].output_size(1, 1)?;
        if !matches!(self.lfad_mode, Some(LfadMode::Oracle)) {
            return Ok(Denoiser::Blind(pair));
        }
        let oracle = self
            .lambda
            .into_iter()
            .fold(LfadOracle::new().with_noise(self.noise), LfadOracle::with_lambda);
        let oracle = self.steps.into_iter().fold(oracle, LfadOracle::with_steps);
        Ok(Denoiser::Oracle(
            subject
                .range
                .into_iter()
                .fold(oracle, |oracle, [black, white]| oracle.with_range(black, white)),
        ))
    }

    fn shrinking(&self, method: Method) -> Result<Denoise> {
        fn named<T: FromStr<Err = Error> + Default>(name: &Option<String>) -> Result<T> {
            name.as_deref().map_or(Ok(T::default()), str::parse)
        }
        let depths = self.depths.clone().unwrap_or(vec![4, 3, 2]);
        let denoise = match method {
            Method::Contourlet => {
                let filtered = Contourlet::new(depths)
                    .with_pyramid(named(&self.pyramid)?)
                    .with_directional(named(&self.directional)?);
                Denoise::contourlet(filtered.with_boundary(self.boundary.unwrap_or_default()))
            }
            Method::Nsct => {
                let filtered = Nsct::new(depths)
                    .with_pyramid(named(&self.pyramid)?)
                    .with_directional(named(&self.directional)?);
                Denoise::nsct(filtered.with_tree(self.tree.unwrap_or_default()))
            }
            _ => self.levels.into_iter().fold(Denoise::atrous(), Denoise::with_levels),
        };
        let denoise =
            self.margin.into_iter().fold(denoise.with_noise(self.noise), Denoise::with_margin);
        let denoise = self.threshold.into_iter().fold(denoise, Denoise::with_threshold);
        let denoise = self.shrink.into_iter().fold(denoise, Denoise::with_shrink);
        Ok(self.sigma.into_iter().fold(denoise, Denoise::with_sigma))
    }

    fn lfad(&self, Subject { colour, range }: Subject) -> Lfad {
        let lfad = if matches!(self.lfad_mode, Some(LfadMode::Blind)) {
            Lfad::blind()
        } else {
            Lfad::plus()
        };
        let lfad = self
            .lambda
            .into_iter()
            .fold(lfad.with_colour(colour).with_noise(self.noise), Lfad::with_lambda);
        let lfad = self.steps.into_iter().fold(lfad, Lfad::with_steps);
        let lfad = self.sigma.into_iter().fold(lfad, Lfad::with_sigma);
        range.into_iter().fold(lfad, |lfad, [black, white]| lfad.with_range(black, white))
    }
}
