//! The ops' definitions, sample by sample in `f64`. It shares no code with the backends' schedules.

mod analysis;
mod collaboration;
mod diffusion;
mod filters;
mod polynomial;
mod superpixels;
mod tables;
mod texture;

use subband_backend::op::{Direction, Lift, Node, Op, Resize, Sheet};
use subband_backend::{Plane, Program, Role};
use subband_signal::{Coset, Point, mirror};

/// The outputs of `program`, each for the whole batch as its inputs are.
pub fn interpret(program: &Program, inputs: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut outputs = vec![Vec::new(); program.outputs().count()];
    for item in 0..program.batch() {
        let values = program.values().iter().map(|value| match value.role {
            Role::Input(number) => inputs[number][item * value.samples..][..value.samples].to_vec(),
            _ => vec![f64::NAN; value.samples],
        });
        let mut values = Values(values.collect());
        for op in program.ops() {
            match op {
                Op::Resize(op) => resize(op, &mut values),
                Op::Separable(op) => filters::separable(op, &mut values),
                Op::Stationary(op) => filters::stationary(op, &mut values),
                Op::Axial(op) => filters::axial(op, &mut values),
                Op::Dense(op) => filters::dense(op, &mut values),
                Op::Reversible(op) => filters::reversible(op, &mut values),
                Op::Map(op) => analysis::map(op, &mut values),
                Op::Reduce(op) => analysis::reduce(op, &mut values),
                Op::Hysteresis(op) => analysis::hysteresis(op, &mut values),
                Op::Pixels(op) => analysis::pixels(op, &mut values),
                Op::Gather(op) => op.sheets.iter().for_each(|sheet| gather(sheet, &mut values)),
                Op::Quadrature(op) => texture::quadrature(op, &mut values),
                Op::Window(op) => texture::window(op, &mut values),
                Op::Nearest(op) => texture::nearest(op, &mut values),
                Op::Centroids(op) => texture::centroids(op, &mut values),
                Op::Lab(op) => superpixels::lab(op, &mut values),
                Op::LocalMeans(op) => superpixels::local_means(op, &mut values),
                Op::Connect(op) => superpixels::connect(op, &mut values),
                Op::Regional(op) => analysis::regional(op, &mut values),
                Op::Diffuse(op) => diffusion::diffuse(op, &mut values),
                Op::Tabulate(op) => tables::tabulate(op, &mut values),
                Op::Collaborate(op) => collaboration::collaborate(op, &mut values),
                Op::Polynomial(op) => polynomial::polynomial(op, &mut values),
                Op::Refold(op) => filters::refold(op, &mut values),
                Op::Lift(op) => op.nodes.iter().for_each(|node| lift(op, node, &mut values)),
                _ => panic!("the interpreter has no op '{}'", op.name()),
            }
        }
        for (output, value) in outputs.iter_mut().zip(program.outputs()) {
            output.extend(&values.0[value.index]);
        }
    }
    outputs
}

/// One image's share of every value.
struct Values(Vec<Vec<f64>>);

impl Values {
    fn of(&mut self, plane: Plane) -> &mut [f64] {
        &mut self.0[plane.value.index][plane.offset..][..plane.samples()]
    }
}

fn points(rows: usize, cols: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |r| (0..cols).map(move |c| (r, c)))
}

/// The index of the sample nearest to `offset` from `(r, c)`.
fn nearest_inside(
    (rows, cols): (usize, usize),
    (r, c): (usize, usize),
    offset: [isize; 2],
) -> usize {
    let near = |n: usize, by: isize, len: usize| n.saturating_add_signed(by).min(len - 1);
    near(r, offset[0], rows) * cols + near(c, offset[1], cols)
}

fn resize(&Resize { input, output, .. }: &Resize, values: &mut Values) {
    for (r, c) in points(output.rows, output.cols) {
        values.of(output)[r * output.cols + c] =
            values.of(input)[mirror(r, input.rows) * input.cols + mirror(c, input.cols)];
    }
}

fn gather(sheet: &Sheet, values: &mut Values) {
    let Sheet { output, wrap, first, .. } = *sheet;
    for (r, c) in points(output.rows, output.cols) {
        let point = [r, if sheet.packed_output { 2 * c + r % 2 } else { c }].map(|n| n as i64);
        let [u, y] = wrap.along_axis([point[0] + first[0], point[1] + first[1]]);
        let [i, j] =
            wrap.locate(wrap.along_axis([u + wrap.shear * y, y]), sheet.grid()).map(|n| n as usize);
        let input = sheet.inputs[usize::from(!sheet.sampling.is_even(point))];
        values.of(output)[r * output.cols + c] =
            values.of(input)[i * input.cols + if sheet.packed_inputs { j / 2 } else { j }];
    }
}

fn lift(op: &Lift, node: &Node, values: &mut Values) {
    let (grid, [a, b]) = (node.grid(), node.axes());
    let all = points(grid[0] as usize, grid[1] as usize).map(|(r, c)| [r as i64, c as i64]);
    let evens: Vec<Point> = all.filter(|&point| node.sampling.is_even(point)).collect();
    // A wrap rule takes its points from the piece of the plane where `0 ≤ u < X`.
    let unwrapped = |point: Point| {
        let ([x, y], [x_len, _]) = (node.wrap.along_axis(point), node.wrap.along_axis(grid));
        node.wrap.along_axis([(x - node.wrap.shear * y).rem_euclid(x_len) + node.wrap.shear * y, y])
    };
    // The index in the parent of `coset[i, j]`, counting from the even sample `n`.
    let index = |n: Point, coset: usize, i: i64, j: i64| {
        let point = [0, 1].map(|axis| {
            unwrapped(n)[axis] + coset as i64 * node.p[axis] + i * a[axis] + j * b[axis]
        });
        node.sampling.parent().index(node.wrap.locate(point, grid), grid)
    };
    let sign = |negate: bool| if negate { -1.0 } else { 1.0 };
    let gains = [op.lifting.gains[0], op.lifting.gains[1] * sign(node.negate_odd)];
    let step = |samples: &mut [f64], target: Coset, factor: f64| {
        let (taps, lead) = (&op.lifting.taps, op.lifting.lead(target) as i64);
        for &n in &evens {
            let term = |(i, j): (usize, usize)| {
                taps[i]
                    * taps[j]
                    * samples[index(n, 1 - target as usize, i as i64 - lead, j as i64 - lead)]
            };
            let sum: f64 = points(taps.len(), taps.len()).map(term).sum();
            samples[index(n, target as usize, 0, 0)] += sign(node.negate_steps) * factor * sum;
        }
    };
    let slots = || {
        evens.iter().flat_map(|&n| {
            [0, 1].map(|coset| (coset, index(n, coset, 0, 0), node.sampling.child().index(n, grid)))
        })
    };

    let mut samples = values.of(node.parent).to_vec();
    if op.direction == Direction::Split {
        op.lifting.steps.iter().for_each(|&(target, factor)| step(&mut samples, target, factor));
        slots().for_each(|(coset, parent, child)| {
            values.of(node.children[coset])[child] = gains[coset] * samples[parent]
        });
    } else {
        slots().for_each(|(coset, parent, child)| {
            samples[parent] = values.of(node.children[coset])[child] / gains[coset]
        });
        op.lifting
            .steps
            .iter()
            .rev()
            .for_each(|&(target, factor)| step(&mut samples, target, -factor));
        values.of(node.parent).copy_from_slice(&samples);
    }
}
