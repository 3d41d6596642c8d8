//! The ops that filter along the axes. A task is a piece of a line, with the borders folded into its matrix.

use subband_backend::Plane;
use subband_backend::op::{
    Axial, Binary, Direction, Map, Refold, Resize, Separable, Stationary, Stencil, Term,
};
use subband_signal::mirror;

use super::builder::{Builder, Grid, Sample};

/// The most results of a task, which a GPU thread keeps in registers.
const RESULTS: usize = 32;

/// For each sample of a result along one axis, the samples of the source that it sums, with their weights.
type Filter = Vec<Vec<(usize, f64)>>;

/// The lines along the middle axis of `[outer, length, inner]`.
#[derive(Clone, Copy, PartialEq)]
struct Lines {
    first: Sample,
    shape: [usize; 3],
}

impl Lines {
    fn at(self, line: usize, n: usize) -> Sample {
        let [_, length, inner] = self.shape;
        self.first.plus((line / inner * length + n) * inner + line % inner)
    }
}

impl Grid {
    fn down(self) -> Lines {
        Lines { first: self.first, shape: [1, self.rows, self.cols] }
    }

    fn across(self) -> Lines {
        Lines { first: self.first, shape: [self.rows, self.cols, 1] }
    }
}

/// A filter that adds its source to its sink.
struct Link {
    source: Lines,
    sink: Lines,
    filter: Filter,
}

/// A separable filter that adds its source to its sink.
pub(super) struct Product {
    pub source: Grid,
    pub sink: Grid,
    pub down: Filter,
    pub across: Filter,
}

fn scaling(length: usize, weight: f64) -> Filter {
    (0..length).map(|n| vec![(n, weight)]).collect()
}

fn transposed(filter: &Filter, length: usize) -> Filter {
    let mut result = vec![Vec::new(); length];
    for (n, terms) in filter.iter().enumerate() {
        terms.iter().for_each(|&(at, weight)| result[at].push((n, weight)));
    }
    result
}

/// The filter that weighs the samples at `taps(n)` of a source, each of which is the sum of `extended`.
fn folded<T, E>(length: usize, taps: impl Fn(i64) -> T, extended: impl Fn(i64) -> E) -> Filter
where
    T: Iterator<Item = (i64, f64)>,
    E: Iterator<Item = (usize, f64)>,
{
    let terms = |(index, tap): (i64, f64)| extended(index).map(move |(at, own)| (at, tap * own));
    (0..length as i64).map(|n| taps(n).flat_map(terms).collect()).collect()
}

impl Builder {
    /// Writes every sink of `links`, all of which have one shape.
    fn lines(&mut self, stage: usize, links: &[Link]) {
        let mut sinks = Vec::new();
        for link in links {
            if !sinks.contains(&link.sink) {
                sinks.push(link.sink);
            }
        }
        let [outer, length, inner] = sinks[0].shape;
        // Pieces of an even length have the same phases in a merge, and so share their matrix.
        let piece = length.div_ceil((length * sinks.len()).div_ceil(RESULTS)).next_multiple_of(2);
        for first in (0..length).step_by(piece) {
            let places = first..length.min(first + piece);
            let results = Vec::from_iter(places.flat_map(|n| sinks.iter().map(move |to| (*to, n))));
            let row = |&(sink, n): &(Lines, usize)| {
                let own = links.iter().filter(|link| link.sink == sink);
                own.flat_map(|link| link.filter[n].iter().map(|&(at, w)| ((link.source, at), w)))
                    .collect()
            };
            let (matrix, columns) = self.matrix(true, results.iter().map(row));
            for line in 0..outer * inner {
                let samples = columns.iter().chain(&results).map(|(lines, n)| lines.at(line, *n));
                self.task(stage, matrix, samples);
            }
        }
    }

    /// Two stages for products that have one source, or else one sink. Those with the same filter down the columns
    /// share that pass. `base` is added to the one sink.
    pub(super) fn products(&mut self, stage: usize, products: &[Product], base: Option<Grid>) {
        let splits = products.iter().all(|product| product.source == products[0].source);
        let mut downs = Vec::<Link>::new();
        let mut acrosses = Vec::<Vec<Link>>::new();
        let mut middles = Vec::<Grid>::new();
        for Product { source, sink, down, across } in products {
            let size = if splits { (sink.rows, source.cols) } else { (source.rows, sink.cols) };
            let shared = (downs.iter().zip(&middles)).position(|(link, middle)| {
                link.filter == *down && (middle.rows, middle.cols) == size
            });
            let at = shared.unwrap_or_else(|| {
                let middle = self.temporary(size.0, size.1);
                let (source, sink) = if splits { (*source, middle) } else { (middle, *sink) };
                downs.push(Link { source: source.down(), sink: sink.down(), filter: down.clone() });
                acrosses.push(Vec::new());
                middles.push(middle);
                middles.len() - 1
            });
            let (source, sink) = if splits { (middles[at], *sink) } else { (*source, middles[at]) };
            let (source, sink, filter) = (source.across(), sink.across(), across.clone());
            acrosses[at].push(Link { source, sink, filter });
        }
        if let Some(base) = base {
            let sink = products[0].sink.across();
            acrosses[0].push(Link { source: base.across(), sink, filter: scaling(base.cols, 1.0) });
        }
        self.lines(stage + usize::from(!splits), &downs);
        acrosses.iter().for_each(|links| self.lines(stage + usize::from(splits), links));
    }

    /// The source and the sink of a band's filter.
    fn ends(&mut self, direction: Direction, image: Plane, band: Plane) -> (Grid, Grid) {
        let (image, band) = (self.grid(image), self.grid(band));
        if direction == Direction::Split { (image, band) } else { (band, image) }
    }

    pub(super) fn separable(&mut self, op: &Separable) {
        let (first, splits) = (i64::from(op.bank.first()), op.direction == Direction::Split);
        let filter = |taps: &[f64], gain: f64, from: usize, to: usize| {
            let reached = |n: i64| {
                (first..).zip(taps).filter_map(move |(offset, tap)| match n - offset {
                    _ if splits => Some((2 * n + offset, gain * tap)),
                    twice => (twice % 2 == 0).then_some((twice / 2, gain * tap)),
                })
            };
            folded(to, reached, |index| op.extension.terms(index, from))
        };
        let ([down, across], count) = (op.bank.balanced(), op.bank.filters().len());
        let gain = op.base.map_or(1.0, |base| base.factor);
        let product = |(k, &band): (usize, &Plane)| {
            let (source, sink) = self.ends(op.direction, op.image, band);
            let down = filter(&down[k % count], 1.0, source.rows, sink.rows);
            let across = filter(&across[k / count], gain, source.cols, sink.cols);
            Product { source, sink, down, across }
        };
        let products = Vec::from_iter(op.bands.iter().enumerate().map(product));
        let (stage, base) = (self.add_stages(2), op.base.map(|base| self.grid(base.plane)));
        self.products(stage, &products, base);
    }

    pub(super) fn stationary(&mut self, op: &Stationary) {
        let filter = |stencil: &Stencil, from: usize, to: usize| {
            let reached = |n: i64| stencil.terms().map(move |(offset, tap)| (n + offset, tap));
            folded(to, reached, |index| stencil.extension.terms(index, from - stencil.ignored))
        };
        let product = |(band, [down, across]): &(Plane, [Stencil; 2])| {
            let (source, sink) = self.ends(op.direction, op.image, *band);
            let down = filter(down, source.rows, sink.rows);
            Product { source, sink, down, across: filter(across, source.cols, sink.cols) }
        };
        let products = Vec::from_iter(op.bands.iter().map(product));
        let stage = self.add_stages(2);
        self.products(stage, &products, None);
    }

    pub(super) fn refold(&mut self, op: &Refold) {
        let stage = self.add_stages(2);
        for &(input, output, [down, across]) in &op.planes {
            let (source, sink) = (self.grid(input), self.grid(output));
            let down = down.terms(input.rows, output.rows);
            let across = across.terms(input.cols, output.cols);
            self.products(stage, &[Product { source, sink, down, across }], None);
        }
    }

    pub(super) fn resize(&mut self, op: &Resize) {
        let (source, sink) = (self.grid(op.input), self.grid(op.output));
        let stage = self.add_stages(1);
        let (matrix, columns) =
            self.matrix(true, (0..sink.rows).map(|row| vec![(mirror(row, source.rows), 1.0)]));
        for col in 0..sink.cols {
            let read = columns.iter().map(|&row| source.down().at(mirror(col, source.cols), row));
            self.task(
                stage,
                matrix,
                read.chain((0..sink.rows).map(|row| sink.down().at(col, row))),
            );
        }
    }

    pub(super) fn axial(&mut self, op: &Axial) {
        let (bank, [length, band_length]) = (&op.bank, op.lengths());
        let stage = self.add_stages(1);
        for (array, bands) in &op.arrays {
            let mut lines =
                |plane| Lines { first: self.grid(plane).first, shape: op.axis.shape_of(plane) };
            let link = |(&band, taps): (&Plane, &Vec<f64>)| {
                let reached = |n: i64| {
                    let offsets = (bank.stride as i64 * n + bank.first..).step_by(bank.dilation);
                    offsets.zip(taps.iter().copied())
                };
                let filter = folded(band_length, reached, |index| bank.terms(index, length));
                let (array, band) = (lines(*array), lines(band));
                match op.direction {
                    Direction::Split => Link { source: array, sink: band, filter },
                    Direction::Merge => {
                        Link { source: band, sink: array, filter: transposed(&filter, length) }
                    }
                }
            };
            let links = Vec::from_iter(bands.iter().zip(&bank.filters).map(link));
            self.lines(stage, &links);
        }
    }

    /// Writes each sink as a weighted sum of grids of its size. All the sinks have one size.
    fn sums(&mut self, stage: usize, sums: &[(Grid, Vec<(Grid, f64)>)]) {
        let links = sums.iter().flat_map(|(sink, terms)| {
            terms.iter().map(|&(source, weight)| Link {
                source: source.down(),
                sink: sink.down(),
                filter: scaling(sink.rows, weight),
            })
        });
        self.lines(stage, &Vec::from_iter(links));
    }

    /// `None` unless each result is a weighted sum of planes.
    pub(super) fn map(&mut self, op: &Map) -> Option<()> {
        // Each term is a constant plus a weighted sum.
        let mut forms = Vec::<(f64, Vec<(Grid, f64)>)>::new();
        for term in &op.terms {
            let scaled = |n: usize, by: f64| {
                let terms = forms[n].1.iter().map(|&(grid, weight)| (grid, by * weight));
                (by * forms[n].0, Vec::from_iter(terms))
            };
            let is_constant = |n: usize| forms[n].1.is_empty();
            let form = match *term {
                Term::Constant(value) => (value, Vec::new()),
                Term::Sample(plane, [0, 0]) if plane.size() == op.outputs[0].0.size() => {
                    (0.0, vec![(self.grid(plane), 1.0)])
                }
                Term::Binary(sum @ (Binary::Add | Binary::Subtract), a, b) => {
                    let second = scaled(b, if sum == Binary::Add { 1.0 } else { -1.0 });
                    (forms[a].0 + second.0, [&forms[a].1[..], &second.1].concat())
                }
                Term::Binary(Binary::Multiply, a, b) if is_constant(b) => scaled(a, forms[b].0),
                Term::Binary(Binary::Multiply, a, b) if is_constant(a) => scaled(b, forms[a].0),
                _ => return None,
            };
            if form.1.len() > op.terms.len() {
                return None;
            }
            forms.push(form);
        }
        let sum = |&(plane, term): &(Plane, usize)| {
            let (constant, terms) = forms[term].clone();
            (constant == 0.0 && !terms.is_empty()).then(|| (self.grid(plane), terms))
        };
        let sums = op.outputs.iter().map(sum).collect::<Option<Vec<_>>>()?;
        let stage = self.add_stages(1);
        self.sums(stage, &sums);
        Some(())
    }
}
