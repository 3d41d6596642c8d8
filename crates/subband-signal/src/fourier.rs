//! The 2-D discrete Fourier and cosine transforms, of any size, in `f64` on the host.
//!
//! ```
//! use subband_signal::fourier::{dct2, idct2};
//!
//! let flat = ndarray::Array2::from_elem((8, 8), 3.0);
//! let spectrum = dct2(&flat);
//! assert!((spectrum[[0, 0]] - 24.0).abs() < 1e-12);
//! assert!((idct2(&spectrum)[[5, 2]] - 3.0).abs() < 1e-12);
//! ```

use ndarray::{Array2, ArrayRef2};
use rustdct::DctPlanner;
pub use rustfft::num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};

/// The DFT of real or complex samples, unscaled, as `numpy.fft.fft2`.
pub fn dft2<T: Copy + Into<Complex64>>(image: &ArrayRef2<T>) -> Array2<Complex64> {
    fft(image.mapv(Into::into), FftDirection::Forward)
}

/// The inverse of [`dft2`], as `numpy.fft.ifft2`.
pub fn idft2(spectrum: &ArrayRef2<Complex64>) -> Array2<Complex64> {
    fft(spectrum.mapv(|sample| sample / spectrum.len() as f64), FftDirection::Inverse)
}

fn fft(samples: Array2<Complex64>, direction: FftDirection) -> Array2<Complex64> {
    let mut planner = FftPlanner::new();
    along_both_axes(samples, |lines, len| planner.plan_fft(len, direction).process(lines))
}

/// The orthonormal DCT-II, as `scipy.fft.dctn` with `norm="ortho"`.
pub fn dct2(image: &ArrayRef2<f64>) -> Array2<f64> {
    dct(image, FftDirection::Forward)
}

/// The inverse of [`dct2`].
pub fn idct2(spectrum: &ArrayRef2<f64>) -> Array2<f64> {
    dct(spectrum, FftDirection::Inverse)
}

fn dct(samples: &ArrayRef2<f64>, direction: FftDirection) -> Array2<f64> {
    let mut planner = DctPlanner::new();
    along_both_axes(samples.to_owned(), |lines, len| {
        let (plan, gain) = (planner.plan_dct2(len), (2.0 / len as f64).sqrt());
        let mut scratch = vec![0.0; plan.get_scratch_len()];
        for line in lines.chunks_exact_mut(len) {
            if direction == FftDirection::Forward {
                plan.process_dct2_with_scratch(line, &mut scratch);
                line[0] /= 2f64.sqrt();
            } else {
                line[0] *= 2f64.sqrt();
                plan.process_dct3_with_scratch(line, &mut scratch);
            }
            line.iter_mut().for_each(|sample| *sample *= gain);
        }
    })
}

/// Gives `transform` all the columns end to end with their length, and then all the rows.
fn along_both_axes<T: Clone>(
    mut samples: Array2<T>,
    mut transform: impl FnMut(&mut [T], usize),
) -> Array2<T> {
    for _ in 0..2 {
        samples = samples.t().as_standard_layout().into_owned();
        let len = samples.ncols();
        if let Some(lines) = samples.as_slice_mut().filter(|lines| !lines.is_empty()) {
            transform(lines, len);
        }
    }
    samples
}

/// The orthonormal DCT-II of `N` samples, with a basis function in each row.
pub fn dct_basis<const N: usize>() -> [[f64; N]; N] {
    std::array::from_fn(|frequency| std::array::from_fn(|n| dct_weight(N, frequency, n)))
}

/// The weight of sample `n` of `len` in a coefficient of the orthonormal DCT-II.
pub fn dct_weight(len: usize, frequency: usize, n: usize) -> f64 {
    let scale = if frequency == 0 { 1.0 } else { 2.0 } / len as f64;
    scale.sqrt() * (std::f64::consts::PI * frequency as f64 * (n as f64 + 0.5) / len as f64).cos()
}
