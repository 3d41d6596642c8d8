use subband_signal::Extension;

/// An extension of one axis, as numbers that one piece of code can follow.
///
/// Position `i` has the phase `m = i mod period`. It reads sample `min(m, turn - m)`, clamped to
/// `0..=last`, times `outside` unless `m` is in that range. `smooth` and `antireflect` add to that.
#[derive(Debug, Clone, Copy)]
pub struct Fold {
    /// Without one, the phase is the position itself.
    pub period: Option<i64>,
    pub turn: i64,
    pub last: i64,
    pub outside: f64,
}

impl Fold {
    /// Past every position, with room to subtract one in 32 bits.
    pub const FAR: i64 = 1 << 30;

    pub fn new(extension: Extension, len: usize) -> Self {
        let len = len as i64;
        let (period, turn) = match extension {
            Extension::Periodic => (Some(len), Self::FAR),
            Extension::Periodization => (Some(len + len % 2), Self::FAR),
            Extension::Symmetric | Extension::Antisymmetric => (Some(2 * len), 2 * len - 1),
            Extension::Reflect | Extension::Antireflect if len > 1 => {
                (Some(2 * len - 2), 2 * len - 2)
            }
            _ => (None, Self::FAR),
        };
        let outside = match extension {
            Extension::Zero => 0.0,
            Extension::Antisymmetric | Extension::Antireflect if period.is_some() => -1.0,
            _ => 1.0,
        };
        Self { period, turn, last: len - 1, outside }
    }

    /// A small offset that reads the same as `offset` at each of `count` positions from 0, if the
    /// extension only copies.
    pub fn shorten(self, offset: i64, count: usize) -> i64 {
        match self.period {
            Some(period) => (offset + period / 2).rem_euclid(period) - period / 2,
            None => offset.clamp(-(count as i64), self.last + 1),
        }
    }
}
