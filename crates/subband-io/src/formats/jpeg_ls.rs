//! Decodes JPEG-LS, by annexes A to C of ITU-T T.87. The crates that need only Rust refuse interleaved colour.

use crate::fs::file::{Fault, damaged, zeros};

/// The bits of a run's length at each order.
const RUN_BITS: [u32; 32] = [
    0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10, 11, 12, 13,
    14, 15,
];

/// The planes of an image with these samples to a pixel, rows and columns.
pub(crate) fn decode(stream: &[u8], [samples, rows, cols]: [usize; 3]) -> Result<Vec<u16>, Fault> {
    let cut = || damaged("a JPEG-LS frame ends early, or is malformed");
    let unsupported = |what: &str| format!("JPEG-LS with {what} is not supported").into();
    let mut planes = zeros(samples * rows * cols)?;
    let (mut precision, mut presets, mut awaited) = (0, [0; 5], Vec::<(usize, u8)>::new());
    let mut rest = stream.strip_prefix(&[0xFF, 0xD8]).ok_or_else(cut)?;
    loop {
        let start =
            rest.windows(2).position(|pair| pair[0] == 0xFF && (0x80..0xFF).contains(&pair[1]));
        let &[_, code, high, low, ref after @ ..] = &rest[start.ok_or_else(cut)?..] else {
            return Err(cut());
        };
        let length = usize::from(u16::from_be_bytes([high, low])).wrapping_sub(2);
        let body;
        (body, rest) = after.split_at_checked(length).ok_or_else(cut)?;
        match (code, body) {
            (0xF7, &[bits @ 2..=16, a, b, c, d, count, ref components @ ..]) => {
                let size = [[0, count], [a, b], [c, d]].map(|x| usize::from(u16::from_be_bytes(x)));
                if size != [samples, rows, cols] || components.len() != 3 * samples {
                    return Err(damaged("a frame does not have the image's size"));
                }
                (precision, awaited) =
                    (bits, components.iter().copied().step_by(3).enumerate().collect());
            }
            (0xF8, [1, numbers @ ..]) => {
                let numbers = numbers.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair));
                presets.iter_mut().zip(numbers).for_each(|(preset, own)| *preset = own.into());
            }
            (0xF8, _) => return Err(unsupported("mapping tables")),
            (0xDD, interval) if interval.iter().any(|&byte| byte > 0) => {
                return Err(unsupported("restarts"));
            }
            (0xE8, [b'm', b'r', b'f', b'x', 1..=255]) => {
                return Err(unsupported("a colour transform"));
            }
            (0xDA, &[1..=3, ref components @ .., near, mode @ 0..=2, 0]) => {
                let named =
                    |one: &mut (usize, u8)| components.iter().step_by(2).any(|x| *x == one.1);
                let own = Vec::from_iter(awaited.extract_if(.., named).map(|one| one.0));
                if own.is_empty() {
                    return Err(cut());
                }
                let mut scan = Scan::new(rest, precision, near.into(), presets);
                scan.decode(&mut planes, &own, [rows, cols], mode == 2).ok_or_else(cut)?;
                if awaited.is_empty() {
                    return Ok(planes);
                }
            }
            (0xDA | 0xF7, _) => return Err(cut()),
            _ => {}
        }
    }
}

/// The bits of a scan. A byte after 0xFF has only seven.
struct Bits<'a> {
    bytes: &'a [u8],
    word: u64,
    count: u32,
    stuffed: bool,
}

impl Bits<'_> {
    fn take(&mut self, count: u32) -> Option<i64> {
        while self.count < count {
            let byte = *self.bytes.split_off_first().filter(|&&x| !self.stuffed || x < 0x80)?;
            let width = 8 - u32::from(self.stuffed);
            self.word = self.word << width | u64::from(byte);
            (self.count, self.stuffed) = (self.count + width, byte == 0xFF);
        }
        self.count -= count;
        Some((self.word >> self.count & ((1 << count) - 1)) as i64)
    }
}

/// What is known of the errors in one context. For a run's end, `bias` counts the negative ones.
#[derive(Clone, Copy)]
struct Context {
    magnitudes: i64,
    bias: i64,
    correction: i64,
    count: i64,
}

impl Context {
    /// Golomb's parameter for errors whose magnitudes have this sum.
    fn order(&self, sum: i64) -> Option<u32> {
        (0..24).find(|&order| self.count << order >= sum)
    }

    fn count_one(&mut self, reset: i64) {
        if self.count == reset {
            [self.magnitudes, self.bias, self.count] =
                [self.magnitudes, self.bias, self.count].map(|sum| sum >> 1);
        }
        self.count += 1;
    }
}

struct Scan<'a> {
    bits: Bits<'a>,
    top: i64,
    near: i64,
    range: i64,
    limit: i64,
    thresholds: [i64; 3],
    reset: i64,
    /// The last two are for the ends of runs.
    contexts: [Context; 367],
}

/// The bits of the numbers below `count`.
fn bits_for(count: i64) -> u32 {
    i64::BITS - (count - 1).leading_zeros()
}

impl<'a> Scan<'a> {
    /// `presets` are the maximum, three thresholds and the count at which sums are halved, or 0 for their defaults.
    fn new(bytes: &'a [u8], precision: u8, near: i64, presets: [i64; 5]) -> Self {
        let preset =
            |number: usize, default| if presets[number] > 0 { presets[number] } else { default };
        let (top, mut least) = (preset(0, (1 << precision) - 1), near + 1);
        let thresholds = std::array::from_fn(|number| {
            let ([basic, floor], n) = ([[3, 2], [7, 3], [21, 4]][number], number as i64);
            let default = match top {
                128.. => (top.min(4095) + 128) / 256 * (basic - floor) + floor + (3 + 2 * n) * near,
                _ => floor.max(basic / (256 / (top + 1)) + (3 + 2 * n) * near),
            };
            least = if (least..=top).contains(&default) { default } else { least };
            preset(number + 1, least)
        });
        let (range, depth) = ((top + 2 * near) / (2 * near + 1) + 1, bits_for(top + 1).max(2));
        let fresh =
            Context { magnitudes: ((range + 32) / 64).max(2), bias: 0, correction: 0, count: 1 };
        Self {
            bits: Bits { bytes, word: 0, count: 0, stuffed: false },
            top,
            near,
            range,
            limit: (2 * (depth + depth.max(8))).into(),
            thresholds,
            reset: preset(4, 64),
            contexts: [fresh; 367],
        }
    }

    /// Fills the planes with these `numbers`, which take turns by rows unless they are coded `together` in each pixel.
    fn decode(
        &mut self,
        planes: &mut [u16],
        numbers: &[usize],
        [rows, cols]: [usize; 2],
        together: bool,
    ) -> Option<()> {
        // Each has the row above and its own, with a sample more at either end.
        let mut lines = vec![[vec![0; cols + 2], vec![0; cols + 2]]; numbers.len()];
        let mut orders = vec![0; numbers.len()];
        for row in 0..rows {
            for [above, own] in &mut lines {
                std::mem::swap(above, own);
                (own[0], above[cols + 1]) = (above[1], above[cols]);
            }
            let groups = lines.chunks_mut(if together { numbers.len() } else { 1 });
            groups.zip(&mut orders).try_for_each(|(lines, order)| self.row(lines, order, cols))?;
            for ([_, own], number) in lines.iter().zip(numbers) {
                let room = &mut planes[(number * rows + row) * cols..][..cols];
                room.iter_mut().zip(&own[1..]).for_each(|(to, &from)| *to = from as u16);
            }
        }
        Some(())
    }

    fn row(&mut self, lines: &mut [[Vec<i64>; 2]], order: &mut usize, cols: usize) -> Option<()> {
        let mut col = 1;
        while col <= cols {
            let mut contexts = [0; 3];
            for ([above, own], context) in lines.iter().zip(&mut contexts) {
                let around = [above[col + 1], above[col], above[col - 1], own[col - 1]];
                *context = (0..3).fold(0, |sum, n| 9 * sum + self.grade(around[n] - around[n + 1]));
            }
            if contexts != [0; 3] {
                for ([above, own], context) in lines.iter_mut().zip(contexts) {
                    own[col] = self.regular(context, [own[col - 1], above[col], above[col - 1]])?;
                }
                col += 1;
                continue;
            }
            let length = self.run(order, cols + 1 - col)?;
            let alone = lines.len() == 1;
            for [above, own] in lines.iter_mut() {
                let left = own[col - 1];
                own[col..col + length].fill(left);
                if col + length <= cols {
                    own[col + length] =
                        self.interruption([left, above[col + length]], alone, *order)?;
                }
            }
            *order = order.saturating_sub(usize::from(col + length <= cols));
            col += length + 1;
        }
        Some(())
    }

    fn grade(&self, gradient: i64) -> i64 {
        let passed = self.thresholds.iter().filter(|&&least| gradient.abs() >= least).count();
        if gradient.abs() <= self.near { 0 } else { gradient.signum() * (1 + passed as i64) }
    }

    fn golomb(&mut self, order: u32, limit: i64) -> Option<i64> {
        let (plain, mut zeros) = (bits_for(self.range), 0);
        while self.bits.take(1)? == 0 {
            zeros += 1;
        }
        match zeros.cmp(&(limit - i64::from(plain) - 1)) {
            std::cmp::Ordering::Less => Some(zeros << order | self.bits.take(order)?),
            std::cmp::Ordering::Equal => Some(self.bits.take(plain)? + 1),
            std::cmp::Ordering::Greater => None,
        }
    }

    fn rebuilt(&self, prediction: i64, error: i64) -> i64 {
        let step = 2 * self.near + 1;
        let sample = prediction + error * step;
        let turns = i64::from(sample < -self.near) - i64::from(sample > self.top + self.near);
        (sample + turns * self.range * step).clamp(0, self.top)
    }

    fn regular(&mut self, context: i64, [left, above, corner]: [i64; 3]) -> Option<i64> {
        let (number, sign) = (context.unsigned_abs() as usize, if context < 0 { -1 } else { 1 });
        let mut own = self.contexts[number];
        let median = (left + above - corner).clamp(left.min(above), left.max(above));
        let prediction = (median + sign * own.correction).clamp(0, self.top);
        let order = own.order(own.magnitudes)?;
        let mapped = self.golomb(order, self.limit)?;
        let negative =
            (mapped % 2 == 1) != (self.near == 0 && order == 0 && 2 * own.bias <= -own.count);
        let error = if negative { -1 - mapped / 2 } else { mapped / 2 };

        own.bias += error * (2 * self.near + 1);
        own.magnitudes += error.abs();
        own.count_one(self.reset);
        if own.bias <= -own.count {
            own.bias = (own.bias + own.count).max(1 - own.count);
            own.correction = (own.correction - 1).max(-128);
        } else if own.bias > 0 {
            own.bias = (own.bias - own.count).min(0);
            own.correction = (own.correction + 1).min(127);
        }
        self.contexts[number] = own;
        Some(self.rebuilt(prediction, sign * error))
    }

    /// The length of a run in a row that has so many samples `left`.
    fn run(&mut self, order: &mut usize, left: usize) -> Option<usize> {
        let mut length = 0;
        while self.bits.take(1)? == 1 {
            length += 1 << RUN_BITS[*order];
            *order = (*order + usize::from(length <= left)).min(31);
            if length >= left {
                return Some(left);
            }
        }
        Some(length + self.bits.take(RUN_BITS[*order])? as usize).filter(|&length| length < left)
    }

    fn interruption(&mut self, [left, above]: [i64; 2], alone: bool, order: usize) -> Option<i64> {
        let level = i64::from(alone && (left - above).abs() <= self.near);
        let mut own = self.contexts[365 + level as usize];
        let bits = own.order(own.magnitudes + own.count / 2 * level)?;
        let mapped = self.golomb(bits, self.limit - i64::from(RUN_BITS[order]) - 1)?;
        let (odd, size) = ((mapped + level) % 2 == 1, (mapped + level + 1) / 2);
        let error = if odd == (bits > 0 || 2 * own.bias >= own.count) { -size } else { size };

        own.bias += i64::from(error < 0);
        own.magnitudes += (mapped + 1 - level) / 2;
        own.count_one(self.reset);
        self.contexts[365 + level as usize] = own;
        Some(match level {
            1 => self.rebuilt(left, error),
            _ => self.rebuilt(above, if above < left { -error } else { error }),
        })
    }
}
