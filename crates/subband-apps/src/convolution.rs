use ndarray::{Array2, ArrayRef, ArrayRef2, Dimension};
use subband_backend::op::{ConvolutionMethod, Dense};
use subband_backend::{
    DType, Error, Limit, Operator, Plane, Program, Real, Result, Source, Watch, survey,
};
use subband_signal::{Extension, named};

/// No device's `auto` takes the FFT for fewer taps than this.
const FEWEST_BY_FFT: usize = 128;

/// The rules that only copy samples, and keep the image's size.
const BOUNDARIES: [Extension; 6] = [
    Extension::Zero,
    Extension::Constant,
    Extension::Symmetric,
    Extension::Reflect,
    Extension::Antisymmetric,
    Extension::Periodic,
];

fn no_boundary(name: &str) -> Error {
    let choices = BOUNDARIES.map(Extension::name).join(", ");
    Error::Invalid(format!("convolution has no boundary '{name}': choose from {choices}"))
}

/// Which part of a convolution is kept. The names are SciPy's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum ConvolutionMode {
    /// The middle, of the image's size.
    #[default]
    Same,
    /// Wherever the kernel and the image overlap at all.
    Full,
    /// Where one lies wholly inside the other.
    Valid,
}

named!(ConvolutionMode, "mode", {
    Same => "same",
    Full => "full",
    Valid => "valid",
});

/// 2-D convolution with any kernel, equal to SciPy's `convolve2d`.
#[derive(Debug, Clone, PartialEq)]
pub struct Convolution {
    kernel: Array2<f64>,
    mode: ConvolutionMode,
    boundary: Extension,
    method: ConvolutionMethod,
}

impl Convolution {
    /// Mode `same`, with zeros around the image. The kernel has 1 to 2²⁰ finite taps.
    pub fn new(kernel: &ArrayRef2<f64>) -> Self {
        Self {
            kernel: kernel.to_owned(),
            mode: ConvolutionMode::default(),
            boundary: Extension::Zero,
            method: ConvolutionMethod::default(),
        }
    }

    /// Chooses the part that is kept.
    pub fn with_mode(self, mode: ConvolutionMode) -> Self {
        Self { mode, ..self }
    }

    /// Chooses `zero`, `constant`, `symmetric`, `reflect`, `antisymmetric` or `periodic`.
    pub fn with_boundary(self, boundary: Extension) -> Self {
        Self { boundary, ..self }
    }

    /// The boundary with this name, for [`Self::with_boundary`].
    pub fn boundary_named(name: &str) -> Result<Extension> {
        name.parse().ok().filter(|rule| BOUNDARIES.contains(rule)).ok_or_else(|| no_boundary(name))
    }

    /// Chooses direct sums or the FFT, in place of the faster one.
    pub fn with_method(self, method: ConvolutionMethod) -> Self {
        Self { method, ..self }
    }

    /// The method that suits `picture`. In place of `auto` it is `direct` if an outlier is so large that the FFT's
    /// rounding would spoil its whole tile.
    pub fn method_for<T: Real, D: Dimension>(&self, picture: &ArrayRef<T, D>) -> ConvolutionMethod {
        self.method_for_source(&picture.view().into_dyn(), T::DTYPE, &|_| Ok(()))
            .unwrap_or(self.method)
    }

    /// [`Self::method_for`] any image, which is to be convolved in `dtype`.
    pub fn method_for_source(
        &self,
        picture: &dyn Source,
        dtype: DType,
        watch: Watch<'_>,
    ) -> Result<ConvolutionMethod> {
        if self.method != ConvolutionMethod::Auto || self.kernel.len() < FEWEST_BY_FFT {
            return Ok(self.method);
        }
        let tails = survey::tails(picture, watch)?;
        let [peak, usual] =
            [tails.extremes(), tails.extent()].map(|[low, high]| low.abs().max(high.abs()));
        let spoilt = peak > usual * if dtype == DType::F32 { 1e3 } else { 1e11 };
        Ok(if spoilt { ConvolutionMethod::Direct } else { self.method })
    }

    /// Whether its results are on the image's own scale, as a blur's or a sharpening's are and a derivative's are not.
    pub fn keeps_scale(&self) -> bool {
        let gain = self.kernel.sum();
        (gain - 1.0).abs() <= 0.01 || (gain < 1.0 && self.kernel.iter().all(|&tap| tap >= 0.0))
    }

    /// The row and the column of an image of `(rows, cols)` at which the first sample of its result lies.
    pub fn first_sample(&self, (rows, cols): (usize, usize)) -> [i64; 2] {
        let (height, width) = self.kernel.dim();
        [(rows, height), (cols, width)]
            .map(|(side, taps)| self.part(side, taps).0 as i64 - (taps as i64 - 1) / 2)
    }

    /// Where the result starts within the full convolution along an axis, and its length.
    fn part(&self, side: usize, taps: usize) -> (usize, usize) {
        match self.mode {
            ConvolutionMode::Same => ((taps - 1) / 2, side),
            ConvolutionMode::Full => (0, side.saturating_add(taps - 1)),
            ConvolutionMode::Valid => {
                (side.min(taps).saturating_sub(1), side.abs_diff(taps).saturating_add(1))
            }
        }
    }
}

impl Operator for Convolution {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        self.output_size(input.rows, input.cols)?;
        let (height, width) = self.kernel.dim();
        let first = [(input.rows, height), (input.cols, width)]
            .map(|(side, taps)| self.part(side, taps).0 as i64 + 1 - taps as i64);
        let mut taps: Vec<f64> = self.kernel.iter().copied().collect();
        taps.reverse();
        // A kernel that is larger than the image overhangs it even in a valid result.
        let boundary =
            if self.mode == ConvolutionMode::Valid { Extension::Zero } else { self.boundary };
        program
            .push(Dense::new(input, output, taps, width, first).extended(boundary).by(self.method))
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        let (height, width) = self.kernel.dim();
        let crossed = (rows < height && cols > width) || (rows > height && cols < width);
        Limit::Taps
            .check(self.kernel.len() as u64, format_args!("a kernel of {height}x{width}"))?;
        Err(Error::Invalid(if self.kernel.is_empty() {
            format!("a kernel needs taps, and this one is {height}x{width}")
        } else if let Some(tap) = self.kernel.iter().find(|tap| !tap.is_finite()) {
            format!("a kernel's taps must be finite, not {tap}")
        } else if !BOUNDARIES.contains(&self.boundary) {
            return Err(no_boundary(self.boundary.name()));
        } else if crossed && self.mode == ConvolutionMode::Valid {
            format!(
                "neither a {rows}x{cols} image nor a {height}x{width} kernel fits inside the other: choose mode same or full"
            )
        } else {
            return Ok((self.part(rows, height).1, self.part(cols, width).1));
        }))
    }
}
