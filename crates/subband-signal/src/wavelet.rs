use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use crate::{Bank, Error, Extension, Result};

/// A line for each lowpass filter: a name, `dec` or `rec`, and the taps.
const TABLE: &str = include_str!("wavelets.txt");

const CHOICES: &str = "haar, db1 to db38, sym2 to sym20, coif1 to coif17, cdf5/3, cdf9/7, or bior or \
    rbio with 1.1, 1.3, 1.5, 2.2, 2.4, 2.6, 2.8, 3.1, 3.3, 3.5, 3.7, 3.9, 4.4, 5.5 or 6.8";

/// The four filters of a two-channel bank, with PyWavelets' names, taps and conventions.
///
/// ```
/// use subband_signal::{Extension, Wavelet};
///
/// let wavelet: Wavelet = "db2".parse()?;
/// let signal = [3.0, 7.0, 1.0, 8.0, 2.0];
/// let [low, high] = wavelet.split(&signal, Extension::Symmetric);
/// let restored = wavelet.merge(&low, &high, Extension::Symmetric, signal.len())?;
/// assert!((restored[3] - 8.0).abs() < 1e-12);
/// # Ok::<(), subband_signal::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Wavelet {
    name: Option<String>,
    filters: [Vec<f64>; 4],
}

impl Wavelet {
    /// Your own `[dec_lo, dec_hi, rec_lo, rec_hi]`, all of one length. An odd length gets a zero at
    /// its end. They need not [reconstruct](Self::reconstructs).
    pub fn from_filters(mut filters: [Vec<f64>; 4]) -> Result<Self> {
        let lengths = filters.each_ref().map(Vec::len);
        if lengths != [lengths[0]; 4] || !(1..=Bank::MAX_TAPS).contains(&lengths[0]) {
            return Err(Error::Invalid(format!(
                "a wavelet's filters have one length, from 1 to {}, not {lengths:?}: pad them with zeros",
                Bank::MAX_TAPS
            )));
        }
        if let Some(tap) = filters.iter().flatten().find(|tap| !tap.is_finite()) {
            return Err(Error::Invalid(format!("a wavelet's taps must be finite, not {tap}")));
        }
        filters.iter_mut().for_each(|filter| filter.resize(lengths[0].next_multiple_of(2), 0.0));
        Ok(Self { name: None, filters })
    }

    /// A biorthogonal wavelet from its two lowpass filters, whose signs alternate in the highpass ones.
    pub fn biorthogonal(dec_lo: &[f64], rec_lo: &[f64]) -> Result<Self> {
        let alternate = |taps: &[f64], first: f64| {
            taps.iter().zip([first, -first].iter().cycle()).map(|(tap, sign)| tap * sign).collect()
        };
        let (dec_hi, rec_hi) = (alternate(rec_lo, -1.0), alternate(dec_lo, 1.0));
        Self::from_filters([dec_lo.to_vec(), dec_hi, rec_lo.to_vec(), rec_hi])
    }

    /// An orthogonal wavelet from its `dec_lo`.
    pub fn orthogonal(dec_lo: &[f64]) -> Result<Self> {
        Self::biorthogonal(dec_lo, &reversed(dec_lo))
    }

    /// Every name, without the other spellings that `parse` takes.
    pub fn names() -> Vec<String> {
        let stored = TABLE.lines().filter_map(|line| Some(line.split_once(" dec ")?.0.to_owned()));
        let reverse =
            stored.clone().filter_map(|name| Some(format!("rbio{}", name.strip_prefix("bior")?)));
        ["haar", "cdf5/3", "cdf9/7"]
            .map(String::from)
            .into_iter()
            .chain(stored)
            .chain(reverse)
            .collect()
    }

    /// Its name, unless it was made from taps.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// `[dec_lo, dec_hi, rec_lo, rec_hi]`.
    pub fn filters(&self) -> [&[f64]; 4] {
        self.filters.each_ref().map(Vec::as_slice)
    }

    /// The length of each filter, which is even.
    pub fn taps(&self) -> usize {
        self.filters[0].len()
    }

    /// Whether a merge undoes a split, to about six digits.
    pub fn reconstructs(&self) -> bool {
        let len = 2 * self.taps();
        (0..2).all(|at| {
            let impulse: Vec<f64> = (0..len).map(|n| f64::from(n == at)).collect();
            let [low, high] = self.split(&impulse, Extension::Zero);
            self.merge(&low, &high, Extension::Zero, len)
                .is_ok_and(|back| back.iter().zip(&impulse).all(|(a, b)| (a - b).abs() < 1e-6))
        })
    }

    /// The length of each band of a signal of `len` samples.
    pub fn band_len(&self, len: usize, mode: Extension) -> usize {
        if mode == Extension::Periodization || len == 0 {
            len.div_ceil(2)
        } else {
            len.saturating_add(self.taps() - 1) / 2
        }
    }

    /// The bank of a split in `mode`.
    pub fn analysis(&self, mode: Extension) -> Bank {
        self.bank(self.filters[..2].iter().map(|filter| reversed(filter)).collect(), mode)
    }

    /// The bank of a merge in `mode`. It takes periodic bands in periodization, and otherwise reads
    /// nothing past their ends.
    pub fn synthesis(&self, mode: Extension) -> Bank {
        self.bank(self.filters[2..].to_vec(), mode)
    }

    fn bank(&self, filters: Vec<Vec<f64>>, mode: Extension) -> Bank {
        let taps = self.taps() as i32;
        let first = if mode == Extension::Periodization { 1 - taps / 2 } else { 2 - taps };
        Bank::new(filters, first).expect("the filters were checked when the wavelet was made")
    }

    /// The lowpass and the highpass band of a 1-D signal, as `pywt.dwt` gives them.
    pub fn split(&self, signal: &[f64], mode: Extension) -> [Vec<f64>; 2] {
        let bank = self.analysis(mode);
        let sample =
            |at| mode.terms(at, signal.len()).map(|(n, weight)| weight * signal[n]).sum::<f64>();
        [0, 1].map(|channel| {
            let starts =
                (i64::from(bank.first())..).step_by(2).take(self.band_len(signal.len(), mode));
            let filter = &bank.filters()[channel];
            starts
                .map(|start| (start..).zip(filter).map(|(at, tap)| tap * sample(at)).sum())
                .collect()
        })
    }

    /// The signal of `len` samples that [`Self::split`] turned into these bands.
    pub fn merge(
        &self,
        low: &[f64],
        high: &[f64],
        mode: Extension,
        len: usize,
    ) -> Result<Vec<f64>> {
        let bands = self.band_len(len, mode);
        if [low.len(), high.len()] != [bands; 2] {
            return Err(Error::Invalid(format!(
                "{len} samples have bands of {bands} with {self} in mode {mode}, not of {} and {}",
                low.len(),
                high.len()
            )));
        }
        let (bank, mut signal) = (self.synthesis(mode), vec![0.0; len]);
        for (band, filter) in [low, high].into_iter().zip(bank.filters()) {
            for (start, coefficient) in (i64::from(bank.first())..).step_by(2).zip(band) {
                for (at, tap) in (start..).zip(filter) {
                    let periodic = mode == Extension::Periodization;
                    let at = if periodic { at.rem_euclid(2 * bands as i64) } else { at };
                    if let Some(sample) = usize::try_from(at).ok().and_then(|at| signal.get_mut(at))
                    {
                        *sample += coefficient * tap;
                    }
                }
            }
        }
        Ok(signal)
    }
}

fn reversed(taps: &[f64]) -> Vec<f64> {
    taps.iter().rev().copied().collect()
}

fn stored(name: &str, side: &str) -> Option<Vec<f64>> {
    let mut lines = TABLE.lines().map(|line| line.split(' '));
    let words = lines.find_map(|mut words| {
        ([words.next(), words.next()] == [Some(name), Some(side)]).then_some(words)
    })?;
    words.map(|tap| tap.parse().ok()).collect()
}

impl Default for Wavelet {
    /// `haar`.
    fn default() -> Self {
        "haar".parse().expect("the table has it")
    }
}

impl FromStr for Wavelet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let digits =
            lower.strip_prefix("cdf").unwrap_or(&lower).replace(['/', '-', '.', '_', ' '], "");
        let (name, key) = match digits.as_str() {
            "haar" => ("haar", "db1".into()),
            "53" => ("cdf5/3", "bior2.2".into()),
            "97" => ("cdf9/7", "bior4.4".into()),
            _ => (lower.as_str(), lower.replace("rbio", "bior")),
        };
        let wavelet = match [stored(&key, "dec"), stored(&key, "rec")] {
            [Some(dec), None] => Self::orthogonal(&dec),
            [Some(dec), Some(rec)] if name.starts_with("rbio") => {
                Self::biorthogonal(&reversed(&rec), &reversed(&dec))
            }
            [Some(dec), Some(rec)] => Self::biorthogonal(&dec, &rec),
            _ => Err(Error::Invalid(format!("unknown wavelet '{text}': choose from {CHOICES}"))),
        };
        Ok(Self { name: Some(name.into()), ..wavelet? })
    }
}

impl Display for Wavelet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name().unwrap_or("a wavelet of your own"))
    }
}

impl Debug for Wavelet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => f.write_str(name),
            None => self.filters.fmt(f),
        }
    }
}
