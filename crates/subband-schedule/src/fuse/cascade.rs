use subband_backend::Plane;
use subband_backend::op::{Direction, Op, Separable};

/// Three levels of a bank of two taps, such as Haar's. Each 8x8 tile is then on its own.
#[derive(Debug, Clone)]
pub struct Cascade {
    pub direction: Direction,
    /// The lowpass taps and the highpass ones down the columns, and then both along the rows.
    pub taps: Vec<f64>,
    pub image: Plane,
    /// The finest level first.
    pub details: [[Plane; 3]; 3],
    pub low: Plane,
}

impl Cascade {
    /// The cascade that `ops` are, if their planes also lie well for wide accesses.
    pub(crate) fn of(ops: &[Op]) -> Option<Self> {
        let [Op::Separable(first), Op::Separable(middle), Op::Separable(last)] = ops else {
            return None;
        };
        let (direction, bank) = (first.direction, &first.bank);
        let levels = if direction == Direction::Split {
            [first, middle, last]
        } else {
            [last, middle, first]
        };
        let halves =
            |op: &Separable| op.image.size() == (2 * op.bands[0].rows, 2 * op.bands[0].cols);
        let fits =
            levels.iter().all(|op| op.direction == direction && op.bank == *bank && halves(op))
                && (bank.filters().len(), bank.taps(), bank.first()) == (2, 2, 0)
                && levels.iter().all(|op| op.bands[0].value != op.bands[1].value)
                && levels.windows(2).all(|pair| pair[0].bands[0] == pair[1].image);
        let cascade = fits.then(|| Self {
            direction,
            taps: bank.balanced().concat().concat(),
            image: levels[0].image,
            details: levels.map(|op| [op.bands[1], op.bands[2], op.bands[3]]),
            low: levels[2].bands[0],
        })?;
        let aligned = cascade.image.lies_on(4)
            && cascade
                .details
                .iter()
                .zip([4, 2])
                .all(|(level, to)| level.iter().all(|band| band.lies_on(to)));
        aligned.then_some(cascade)
    }
}

/// Where planes lie in memory.
pub(crate) trait Alignment {
    /// Whether every row of every image starts on a multiple of `samples`.
    fn lies_on(self, samples: usize) -> bool;
}

impl Alignment for Plane {
    fn lies_on(self, samples: usize) -> bool {
        (self.offset | self.value.samples | self.cols).is_multiple_of(samples)
    }
}
