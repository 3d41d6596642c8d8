//! Every denoising method by name, with the defaults that all front ends share.

use std::fmt::{self, Display};
use std::str::FromStr;

use subband_backend::{Error, Operator, Origin, Plane, Program, Result, SampleCheck};
use subband_transforms::{Atrous, Contourlet, Nsct};

use crate::noise::model::PlaneNoise;
use crate::{
    Collaborative, CollaborativePreset, Denoise, Lfad, LfadOracle, Noise, Shrink, Threshold,
};

/// How a [`Denoiser`] works. Its name parses to the method with its default transform.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub enum DenoiseMethod {
    /// `collaborative` is [`Collaborative`]. With a setting of LFAD, it [gives way](Denoiser::chosen_method) to that.
    #[default]
    Collaborative,
    /// `lfad` is [`Lfad::plus`].
    Lfad,
    /// `lfad-blind` is [`Lfad::blind`].
    LfadBlind,
    /// `lfad-oracle` is [`LfadOracle`], which needs the clean image.
    LfadOracle,
    /// `atrous` shrinks the details of this transform.
    Atrous(Atrous),
    /// `contourlet` does likewise.
    Contourlet(Contourlet),
    /// `nsct` does likewise.
    Nsct(Nsct),
}

impl DenoiseMethod {
    /// The default depths of both contourlets.
    pub const DEPTHS: [usize; 3] = [4, 3, 2];
    /// The default levels of the à trous transform.
    pub const LEVELS: usize = 4;

    /// Every method, with its defaults.
    pub fn all() -> [Self; 7] {
        [
            Self::Collaborative,
            Self::Lfad,
            Self::LfadBlind,
            Self::LfadOracle,
            Self::Atrous(Atrous::new(Self::LEVELS)),
            Self::Contourlet(Contourlet::new(Self::DEPTHS)),
            Self::Nsct(Nsct::new(Self::DEPTHS)),
        ]
    }
}

impl Display for DenoiseMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Collaborative => "collaborative",
            Self::Lfad => "lfad",
            Self::LfadBlind => "lfad-blind",
            Self::LfadOracle => "lfad-oracle",
            Self::Atrous(_) => "atrous",
            Self::Contourlet(_) => "contourlet",
            Self::Nsct(_) => "nsct",
        })
    }
}

impl FromStr for DenoiseMethod {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found =
            Self::all().into_iter().find(|method| method.to_string().eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            let names = Self::all().map(|method| method.to_string()).join(", ");
            Error::Invalid(format!("unknown method '{text}': choose from {names}"))
        })
    }
}

/// A denoising method with its settings. One that is `None` keeps the method's default.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Denoiser {
    /// The method.
    pub method: DenoiseMethod,
    /// The kind of noise.
    pub noise: Noise,
    /// The standard deviation of white noise, in the image's units. By default it is estimated for each plane.
    pub sigma: Option<f64>,
    /// What the noise is multiplied by, whether it is given or estimated.
    pub strength: Option<f64>,
    /// How much work the collaborative method does.
    pub preset: Option<CollaborativePreset>,
    /// LFAD's black and white. By default they are the image's [fixed range](Origin::fixed_range), or else its own.
    pub range: Option<[f64; 2]>,
    /// The roughness that stops LFAD's diffusion.
    pub lambda: Option<f64>,
    /// LFAD's number of steps.
    pub steps: Option<usize>,
    /// The threshold of a method that shrinks.
    pub threshold: Option<Threshold>,
    /// Whether it shrinks softly.
    pub shrink: Option<Shrink>,
    /// The samples that it mirrors around the image.
    pub margin: Option<usize>,
    /// 3 filters each [volume](subband_backend::Volumes) as one, by the collaborative method or the à trous transform. The default is 2.
    pub dims: Option<usize>,
}

/// `settings`, with `value` set if there is one.
fn given<S, V>(settings: S, value: Option<V>, set: impl FnOnce(S, V) -> S) -> S {
    match value {
        Some(value) => set(settings, value),
        None => settings,
    }
}

impl Denoiser {
    /// A volume with fewer slices is better denoised as slices.
    pub const LEAST_DEPTH: usize = 4;

    /// The same for volumes of this `depth`.
    pub fn for_depth(&self, depth: usize) -> Self {
        Self {
            dims: self.dims.filter(|&dims| dims != 3 || depth >= Self::LEAST_DEPTH),
            ..self.clone()
        }
    }

    /// `method`, with its defaults.
    pub fn new(method: DenoiseMethod) -> Self {
        Self { method, ..Self::default() }
    }

    /// Its method, or LFAD if that is the default and LFAD's settings are given.
    pub fn chosen_method(&self) -> &DenoiseMethod {
        let diffuses = self.range.is_some() || self.lambda.is_some() || self.steps.is_some();
        if diffuses && self.method == DenoiseMethod::default() {
            &DenoiseMethod::Lfad
        } else {
            &self.method
        }
    }

    /// Refuses a setting that is out of range, or that the method does not have.
    pub fn check(&self) -> Result<()> {
        self.blind(&Origin::default())?.output_size(1, 1).map(drop)
    }

    /// What denoises images that are stored as `origin` says. The oracle is no operator: see [`Self::oracle`].
    pub fn operator(&self, origin: &Origin) -> Result<DenoiseOperator> {
        if self.method == DenoiseMethod::LfadOracle {
            return Err(Error::Invalid("lfad-oracle needs the clean image".into()));
        }
        self.blind(origin)
    }

    /// The oracle with these settings, for images that are stored as `origin` says.
    pub fn oracle(&self, origin: &Origin) -> LfadOracle {
        let oracle =
            given(LfadOracle::new().with_noise(self.noise), self.lambda, LfadOracle::with_lambda);
        let oracle = given(oracle, self.steps, LfadOracle::with_steps);
        given(oracle, self.range.or(origin.fixed_range()), |oracle, [black, white]| {
            oracle.with_range(black, white)
        })
    }

    fn blind(&self, origin: &Origin) -> Result<DenoiseOperator> {
        let of_diffusion = [
            ("the range", self.range.is_some()),
            ("lambda", self.lambda.is_some()),
            ("steps", self.steps.is_some()),
        ];
        let of_shrinkage = [
            ("threshold", self.threshold.is_some()),
            ("shrink", self.shrink.is_some()),
            ("margin", self.margin.is_some()),
        ];
        let of_collaboration = [("preset", self.preset.is_some())];
        let of_volumes = [("dims", self.dims.is_some_and(|dims| dims != 2))];
        let colour = origin.channels().is_colour();
        let diffusion = |lfad: Lfad| {
            let lfad = lfad.with_noise(self.noise).with_colour(colour);
            let lfad = given(lfad, self.strength, Lfad::with_strength);
            let lfad = given(lfad, self.sigma, Lfad::with_sigma);
            let lfad = given(lfad, self.lambda, Lfad::with_lambda);
            let lfad = given(lfad, self.steps, Lfad::with_steps);
            let range = self.range.or(origin.fixed_range());
            (
                Kind::Diffusion(given(lfad, range, |lfad, [black, white]| {
                    lfad.with_range(black, white)
                })),
                [&of_shrinkage[..], &of_collaboration, &of_volumes].concat(),
            )
        };
        let shrinkage = |denoise: Denoise| {
            let denoise = given(denoise.with_noise(self.noise), self.sigma, Denoise::with_sigma);
            let denoise = given(denoise, self.threshold, Denoise::with_threshold);
            let denoise = given(denoise, self.shrink, Denoise::with_shrink);
            let denoise = given(denoise, self.strength, Denoise::with_strength);
            let denoise = given(denoise, self.dims, Denoise::with_dims);
            let foreign = [&of_diffusion[..], &of_collaboration].concat();
            (Kind::Shrinkage(given(denoise, self.margin, Denoise::with_margin)), foreign)
        };
        let (kind, foreign) = match self.chosen_method() {
            DenoiseMethod::Collaborative => {
                let own = Collaborative::new().with_noise(self.noise).with_colour(colour);
                let own = given(own, self.sigma, Collaborative::with_sigma);
                let own = given(own, self.dims, Collaborative::with_dims);
                let own = given(own, self.strength, Collaborative::with_strength);
                (
                    Kind::Collaboration(given(own, self.preset, Collaborative::with_preset)),
                    of_shrinkage.into(),
                )
            }
            DenoiseMethod::Lfad => diffusion(Lfad::plus()),
            DenoiseMethod::LfadBlind | DenoiseMethod::LfadOracle => diffusion(Lfad::blind()),
            DenoiseMethod::Atrous(atrous) => {
                shrinkage(Denoise::atrous().with_levels(atrous.levels()))
            }
            DenoiseMethod::Contourlet(contourlet) => {
                shrinkage(Denoise::contourlet(contourlet.clone()))
            }
            DenoiseMethod::Nsct(nsct) => shrinkage(Denoise::nsct(nsct.clone())),
        };
        match foreign.into_iter().find(|setting| setting.1) {
            Some((name, _)) => Err(Error::Invalid(format!(
                "{name} is no setting of the method '{}'",
                self.chosen_method()
            ))),
            None => Ok(DenoiseOperator { kind, reports: false }),
        }
    }
}

/// A [`Denoiser`] for one kind of image.
#[derive(Debug, Clone, PartialEq)]
pub struct DenoiseOperator {
    kind: Kind,
    reports: bool,
}

#[derive(Debug, Clone, PartialEq)]
enum Kind {
    Collaboration(Collaborative),
    Diffusion(Lfad),
    Shrinkage(Denoise),
}

impl DenoiseOperator {
    /// Gives its program a second output, with the noise in each plane. Only a session runs that.
    pub fn reporting(self) -> Self {
        Self { reports: true, ..self }
    }

    fn inner(&self) -> &dyn Operator {
        match &self.kind {
            Kind::Collaboration(collaborative) => collaborative,
            Kind::Diffusion(lfad) => lfad,
            Kind::Shrinkage(denoise) => denoise,
        }
    }
}

impl Operator for DenoiseOperator {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        let found = match &self.kind {
            Kind::Collaboration(collaborative) => collaborative.push(program, input, output),
            Kind::Diffusion(lfad) => lfad.push(program, input, output),
            Kind::Shrinkage(denoise) => denoise.push(program, input, output),
        }?;
        if self.reports { PlaneNoise::report(program, &found) } else { Ok(()) }
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        self.inner().output_size(rows, cols)
    }

    fn planes(&self) -> (usize, usize) {
        self.inner().planes()
    }

    fn dims(&self) -> usize {
        self.inner().dims()
    }

    fn sample_check(&self) -> Option<SampleCheck> {
        self.inner().sample_check()
    }
}
