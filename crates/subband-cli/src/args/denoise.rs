//! The options of denoising.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use subband::{Denoise, Error, Lfad, LfadOracle, NoiseLevel, Operator, Result, Shrink, Threshold};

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
    /// Diffusion that adapts to each neighbourhood: the better pictures
    Lfad,
    /// Shrink the à trous transform's details: the faster
    Atrous,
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
    /// lfad: what diffuses, and what stops it [default: plus]
    #[arg(long, value_name = "MODE")]
    lfad_mode: Option<LfadMode>,
    /// lfad: the roughness that stops diffusion [default: 0.16 for plus, and 0.6 otherwise]
    #[arg(long, value_name = "LAMBDA", allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// lfad: the steps of diffusion, 1 to 256 [default: 24 for plus, and 64 otherwise]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// atrous: local (BayesShrink over 7x7), bayes, universal, or a number of sigmas [default: local]
    #[arg(long, value_name = "RULE", allow_negative_numbers = true)]
    threshold: Option<Threshold>,
    /// atrous: soft or hard [default: soft]
    #[arg(long, value_name = "RULE")]
    shrink: Option<Shrink>,
    /// atrous: the number of levels, 1 to 16 [default: 4]
    #[arg(long, value_name = "N")]
    levels: Option<usize>,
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
    /// Whether any option of LFAD is given, and whether any of à trous.
    fn given(&self) -> [bool; 2] {
        [
            self.lfad_mode.is_some() || self.lambda.is_some() || self.steps.is_some(),
            self.threshold.is_some() || self.shrink.is_some() || self.levels.is_some(),
        ]
    }

    pub fn method(&self, usual: Method) -> Method {
        self.method.unwrap_or(match self.given() {
            [true, _] => Method::Lfad,
            [_, true] => Method::Atrous,
            _ => usual,
        })
    }

    /// The denoiser, once its settings are checked.
    pub fn denoiser(&self, usual: Method, subject: Subject) -> Result<Denoiser> {
        let [of_lfad, of_atrous] = self.given();
        let pair: [Box<dyn Operator>; 2] = match self.method(usual) {
            Method::Lfad if of_atrous => {
                return Err(misplaced("--threshold, --shrink and --levels", "atrous"));
            }
            Method::Atrous if of_lfad => {
                return Err(misplaced("--lfad-mode, --lambda and --steps", "lfad"));
            }
            Method::Atrous => [Box::new(self.atrous()), Box::new(NoiseLevel::new())],
            Method::Lfad => {
                let lfad = self.lfad(subject);
                [Box::new(lfad.clone()), Box::new(lfad.noise_level())]
            }
        };
        pair[0].output_size(1, 1)?;
        if !matches!(self.lfad_mode, Some(LfadMode::Oracle)) {
            return Ok(Denoiser::Blind(pair));
        }
        let oracle = self.lambda.into_iter().fold(LfadOracle::new(), LfadOracle::with_lambda);
        let oracle = self.steps.into_iter().fold(oracle, LfadOracle::with_steps);
        Ok(Denoiser::Oracle(
            subject
                .range
                .into_iter()
                .fold(oracle, |oracle, [black, white]| oracle.with_range(black, white)),
        ))
    }

    fn atrous(&self) -> Denoise {
        let denoise = self.levels.into_iter().fold(Denoise::atrous(), Denoise::with_levels);
        let denoise = self.threshold.into_iter().fold(denoise, Denoise::with_threshold);
        let denoise = self.shrink.into_iter().fold(denoise, Denoise::with_shrink);
        self.sigma.into_iter().fold(denoise, Denoise::with_sigma)
    }

    fn lfad(&self, Subject { colour, range }: Subject) -> Lfad {
        let lfad = if matches!(self.lfad_mode, Some(LfadMode::Blind)) {
            Lfad::blind()
        } else {
            Lfad::plus()
        };
        let lfad = self.lambda.into_iter().fold(lfad.with_colour(colour), Lfad::with_lambda);
        let lfad = self.steps.into_iter().fold(lfad, Lfad::with_steps);
        let lfad = self.sigma.into_iter().fold(lfad, Lfad::with_sigma);
        range.into_iter().fold(lfad, |lfad, [black, white]| lfad.with_range(black, white))
    }
}

fn misplaced(options: &str, method: &str) -> Error {
    Error::Invalid(format!("{options} belong to --method {method}"))
}
