//! A round of merging regions of like variance. A merged region keeps its smaller label, and the other stays unused.

use subband_backend::op::{Expr, Regional, Statistic, Summary};
use subband_backend::{Plane, Program, Result};
use subband_signal::Axis;

use super::diffusion::NEIGHBOURS;
use crate::steps::{maps, reduce};

/// What a region with no neighbour has as its ratio.
pub(super) const NONE: f64 = Regional::CEILING;

/// An image of labels below `count`.
#[derive(Clone, Copy)]
pub(super) struct Regions {
    pub labels: Plane,
    pub count: usize,
}

pub(super) struct Round {
    pub labels: Expr,
    /// Ten times the largest ratio of variances that may merge.
    pub tenths: Expr,
    /// The least ratio of any two neighbours.
    pub ratio: Expr,
}

impl Regions {
    pub fn summary(self, program: &mut Program, summary: Summary, samples: Plane) -> Result<Plane> {
        let table = program.temporary_plane(1, self.count);
        program.push(Regional::new(summary, samples, self.labels, table)).map(|()| table)
    }

    fn of(self, program: &mut Program, summary: Summary, formula: Expr) -> Result<Plane> {
        let [samples] = maps(program, self.labels.size(), [formula])?;
        self.summary(program, summary, samples)
    }

    /// Each pixel's region's entry of `table`.
    pub fn spread(self, table: Plane) -> Expr {
        Expr::at(table, 0.0, self.labels)
    }

    fn variances(self, program: &mut Program, picture: Plane) -> Result<Plane> {
        let sizes = self.of(program, Summary::Total, 1.0.into())?;
        // Totals are of samples that are not negative.
        let raised = Expr::from(picture) - reduce(program, Statistic::Least, picture)?;
        let sums = self.of(program, Summary::Total, raised.clone())?;
        let deviation = raised - self.spread(sums) / self.spread(sizes);
        let squares = self.of(program, Summary::Total, &deviation * &deviation)?;
        Ok(maps(program, self.labels.size(), [self.spread(squares) / self.spread(sizes) + 1e-3])?
            [0])
    }

    /// Two regions merge if each is the other's most alike neighbour, and they are alike enough.
    pub fn merge(self, program: &mut Program, picture: Plane, tenths: Expr) -> Result<Round> {
        let (size, variances) = (self.labels.size(), self.variances(program, picture)?);
        let [mut ratio, mut choice] = [NONE; 2].map(Expr::from);
        for offset in NEIGHBOURS {
            let (other, label) = (Expr::near(variances, offset), Expr::near(self.labels, offset));
            let own =
                (&label - self.labels).choose(other.max(variances) / other.min(variances), NONE);
            choice = own
                .less(&ratio)
                .choose(&label, ratio.less(&own).choose(&choice, choice.min(&label)));
            ratio = ratio.min(own);
        }
        let [ratio, choice] = maps(program, size, [ratio, choice])?;
        let ratios = self.summary(program, Summary::Least, ratio)?;
        let partners =
            self.of(program, Summary::Least, self.spread(ratios).less(ratio).choose(NONE, choice))?;

        let ratio = reduce(program, Statistic::Least, ratios)?;
        let tenths = tenths.max((&ratio * -10.0).floor() * -1.0);
        let own = Expr::index(Axis::Column);
        let apart = (Expr::at(partners, 0.0, partners) - &own).abs()
            + tenths.less(Expr::from(ratios) * 10.0);
        let [renamed] = maps(program, (1, self.count), [apart.choose(&own, own.min(partners))])?;
        Ok(Round { labels: self.spread(renamed), tenths, ratio })
    }
}
