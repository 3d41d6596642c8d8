//! A block takes several small images through a whole program. Each matrix becomes lines of the kernel's source.

use subband_backend::op::Op;
use subband_backend::{Program, Value};

use super::{Constant, Field, Launch, Record, Table, Target};
use crate::sparse::{Array, Matrix, Pass, Sparse, Stage};

/// The banks of shared memory, and the threads of a warp.
const BANKS: usize = 32;
/// The slots in a row of the table.
const ROW: usize = 8;
/// The threads of a small block. More of them would idle, since a stage has few tasks.
const LEAST_THREADS: usize = 128;
/// The threads of a processor, which leaves each of them 64 registers.
const RESIDENT_THREADS: usize = 1024;
/// The passes are arguments of the kernel, which may have 4 KiB.
const MOST_PASSES: usize = 200;
/// More multiplications in the source would take seconds to compile.
const MOST_PRODUCTS: usize = 16_000;
/// WebGPU binds eight buffers, of which the table is one. The header `sources` has six.
const MOST_BUFFERS: usize = 7;

/// How a block lays out its images.
struct Block {
    pictures: usize,
    /// The slots from one image to the next.
    pitch: usize,
    threads: usize,
}

impl Block {
    /// `None` if one image does not fit, or if the ops' own kernels are faster.
    fn of(sparse: &Sparse, target: &Target<'_>) -> Option<Self> {
        let hardware = target.hardware;
        // Neighbouring threads do one task on several images, whose starts are spread evenly over the banks.
        let pitch = |pictures: usize| {
            let skew = BANKS / pictures % BANKS;
            sparse.slots.saturating_sub(skew).next_multiple_of(BANKS) + skew
        };
        let bytes = |pictures: usize| pictures * pitch(pictures) * target.dtype.bytes();
        let has_lifting = sparse.matrices.iter().any(|matrix| !matrix.is_on_lines);
        // Blocks are small, so that others on a processor work while one waits for its samples.
        let (room, small) =
            if hardware.shared_is_scarce { (8 << 10, 16 << 10) } else { (32 << 10, 32 << 10) };
        let room = room.min(hardware.shared_bytes);
        let pictures = [32, 16, 8, 4, 2].into_iter().find(|&n| bytes(n) <= room).unwrap_or(1);
        let threads = bytes(pictures).div_ceil(small).next_power_of_two() * LEAST_THREADS;
        let threads = threads.min(RESIDENT_THREADS / 2).min(hardware.threads);
        let pays = !hardware.shared_is_scarce || has_lifting || bytes(1) <= small;
        let block = Self { pictures, pitch: pitch(pictures), threads };
        (pays && target.fits(pictures * block.pitch)).then_some(block)
    }
}

/// `None` if it does not suit the device.
pub(super) fn launch(program: &Program, target: &Target<'_>) -> Option<Launch> {
    // Polynomials are faster in `spectral`.
    if !target.hardware.tuned || program.ops().iter().any(|op| matches!(op, Op::Polynomial(_))) {
        return None;
    }
    let sparse = &Sparse::of(program)?;
    let Block { pictures, pitch, threads } = Block::of(sparse, target)?;
    let mut kernel = Kernel::default();
    for stage in &sparse.stages {
        match stage {
            Stage::Load(arrays) => kernel.copy(arrays, false),
            Stage::Store(arrays) => kernel.copy(arrays, true),
            Stage::Multiply(passes) => kernel.multiply(passes, &sparse.matrices),
        }
    }
    let [sources, sinks] = &kernel.buffers;
    if kernel.passes.len() > MOST_PASSES
        || kernel.products > MOST_PRODUCTS
        || sources.is_empty()
        || sources.len() + sinks.len() > MOST_BUFFERS
    {
        return None;
    }

    let case = |(code, text): (usize, &String)| format!("case {code}: {{\n{text}break;\n}}\n");
    let field = |n: usize| Constant::Ints(kernel.copies.iter().map(|copy| copy[n]).collect());
    let mut launch = Launch {
        kernel: "sparse",
        constants: vec![
            ("PICTURES", Constant::Int(pictures)),
            ("WORKERS", Constant::Int(threads / pictures)),
            ("PITCH", Constant::Int(pitch)),
            ("RESIDENT", Constant::Int(RESIDENT_THREADS / threads)),
            ("PASSES", Constant::Int(kernel.passes.len())),
            ("COPIES", Constant::Int(kernel.copies.len())),
            ("STORES", field(0)),
            ("BUFFERS", field(1)),
            ("SAMPLES", field(2)),
            ("STARTS", field(3)),
            ("RUNS", field(4)),
        ],
        formula: kernel.codes.iter().enumerate().map(case).collect(),
        threads,
        blocks: 1,
        pictures: Some(pictures),
        shared_samples: pictures * pitch,
        tables: vec![
            Table::constant("passes", "Pass", kernel.passes),
            Table::stored("slots", "Slots", kernel.rows),
        ],
        ..Launch::default()
    };
    launch.bind_sources(sources);
    launch.bind_sinks(sinks);
    Some(launch)
}

/// The parts of the kernel, while they are collected.
#[derive(Default)]
struct Kernel {
    passes: Vec<Record>,
    /// The slots of the tasks.
    rows: Vec<Record>,
    /// The source of each kind of task.
    codes: Vec<String>,
    products: usize,
    /// For each copy: whether it stores, its buffer, and the samples, the start and the run of its array.
    copies: Vec<[usize; 5]>,
    /// What is read, and what is written.
    buffers: [Vec<Value>; 2],
}

impl Kernel {
    /// `earlier` counts the tasks that come before it in its stage, so it is 0 where a barrier is due.
    fn push(&mut self, code: i64, tasks: usize, earlier: usize) {
        self.passes.push(Record(vec![
            ("code", Field::Int(code)),
            ("first_row", Field::int(self.rows.len())),
            ("tasks", Field::int(tasks)),
            ("earlier", Field::int(earlier)),
        ]));
    }

    fn copy(&mut self, arrays: &[Array], stores: bool) {
        for (earlier, &Array { value, start, run }) in arrays.iter().enumerate() {
            self.push(-1 - self.copies.len() as i64, 0, earlier);
            let buffers = &mut self.buffers[usize::from(stores)];
            self.copies.push([stores.into(), buffers.len(), value.samples, start, run]);
            buffers.push(value);
        }
    }

    fn multiply(&mut self, passes: &[Pass], matrices: &[Matrix]) {
        let mut earlier = 0;
        for pass in passes {
            let matrix = &matrices[pass.matrix];
            let tasks = Vec::from_iter(pass.slots.chunks(matrix.width()));
            let (listed, places) = places(&tasks, matrix.is_on_lines);
            let text = source(matrix, listed.len(), &places);
            let code = self.codes.iter().position(|known| *known == text).unwrap_or_else(|| {
                self.products += matrix.entries();
                self.codes.push(text);
                self.codes.len() - 1
            });
            self.push(code as i64, tasks.len(), earlier);
            earlier += tasks.len();
            // Neighbouring tasks have neighbouring rows.
            for (part, task) in
                listed.chunks(ROW).flat_map(|part| tasks.iter().map(move |task| (part, task)))
            {
                let slot = |n: usize| part.get(n).map_or(0, |&at| i64::from(task[at]));
                let word =
                    |(n, name): (usize, _)| (name, Field::Int(slot(2 * n) | slot(2 * n + 1) << 16));
                self.rows.push(Record(WORDS.into_iter().enumerate().map(word).collect()));
            }
        }
    }
}

const WORDS: [&str; ROW / 2] = ["a", "b", "c", "d"];

/// Which of a task's slots the table lists. Then, for every slot, one of those and a distance from it.
///
/// A line has one entry. Distances that happen to hold on a lattice would only give each pass a source of its own.
fn places(tasks: &[&[u16]], is_on_lines: bool) -> (Vec<usize>, Vec<(usize, i32)>) {
    let (mut listed, mut places) = (Vec::new(), Vec::new());
    for at in 0..tasks[0].len() {
        let distance = |task: &[u16], from: usize| i32::from(task[at]) - i32::from(task[from]);
        let keeps = |&from: &usize| {
            is_on_lines && tasks.iter().all(|task| distance(task, from) == distance(tasks[0], from))
        };
        let number = listed.iter().position(keeps).unwrap_or(listed.len());
        if number == listed.len() {
            listed.push(at);
        }
        places.push((number, distance(tasks[0], listed[number])));
    }
    (listed, places)
}

/// One task, in the few words that CUDA and WGSL have in common. It stores last, so that its loads may overlap.
fn source(matrix: &Matrix, listed: usize, places: &[(usize, i32)]) -> String {
    let mut lines = Vec::new();
    let mut fetched = vec![false; listed.div_ceil(ROW)];
    let mut slot = |at: usize, lines: &mut Vec<String>| {
        let (number, distance) = places[at];
        let (row, half) = (number / ROW, ["low", "high"][number % 2]);
        if !std::mem::replace(&mut fetched[row], true) {
            lines.push(format!("let s{row} = slots_at(first + {row} * tasks);"));
        }
        format!("own + {half}(s{row}.{}) + ({distance})", WORDS[number % ROW / 2])
    };
    let mut uses = vec![Vec::new(); matrix.columns];
    for (row, entries) in matrix.rows.iter().enumerate() {
        entries.iter().for_each(|&(column, weight)| uses[column].push((row, weight)));
    }
    let mut started = vec![false; matrix.rows.len()];
    for (column, own) in uses.iter().enumerate() {
        // Samples with the same weights in every row are added first, which saves a symmetric filter's products.
        if uses[..column].contains(own) {
            continue;
        }
        let alike = (column..uses.len()).filter(|&other| uses[other] == *own);
        let loads =
            Vec::from_iter(alike.map(|other| format!("sample_at({})", slot(other, &mut lines))));
        lines.push(format!("let x{column} = {};", loads.join(" + ")));
        for &(row, weight) in own {
            let product = format!("real({weight:?}) * x{column}");
            lines.push(match std::mem::replace(&mut started[row], true) {
                true => format!("y{row} += {product};"),
                false => format!("var y{row} = {product};"),
            });
        }
    }
    for (row, started) in started.into_iter().enumerate() {
        let place = slot(matrix.columns + row, &mut lines);
        let sum = if started { format!("y{row}") } else { "real(0)".into() };
        lines.push(format!("put({place}, {sum});"));
    }
    lines.join("\n") + "\n"
}
