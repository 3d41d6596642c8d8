//! The command that finds edges.

use std::path::PathBuf;

use clap::Args;
use subband::{EdgePoint, EdgePoints, Edges, Job, Operator};

use crate::args::{Inputs, given};
use crate::batch::Batch;
use crate::context::Context;
use crate::files;
use crate::report::Failure;

#[derive(Args)]
pub struct EdgesArgs {
    #[command(flatten)]
    pub options: EdgeOptions,
    /// The image, 255 on edges and 0 elsewhere (.png, .tif, .nii, .nii.gz or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH", required_unless_present = "points")]
    pub output: Option<PathBuf>,
    /// Also list each mark's place to a fraction of a pixel; a folder for a batch
    #[arg(long, value_name = "CSV")]
    pub points: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct EdgeOptions {
    /// The à trous level: each one smooths twice as widely as the last [1 to 16]
    #[arg(long, value_name = "N", default_value_t = 2)]
    level: usize,
    /// The least height of a step that continues an edge [default: half of --high]
    #[arg(long, value_name = "HEIGHT", allow_negative_numbers = true)]
    low: Option<f64>,
    /// The height that an edge must reach somewhere [default: twice --low, or from the contrast and the noise]
    #[arg(long, value_name = "HEIGHT", allow_negative_numbers = true)]
    high: Option<f64>,
}

impl EdgeOptions {
    pub fn operator(&self, white: f64) -> Edges {
        let edges = Edges::new().with_level(self.level).with_mark(white);
        given(given(edges, self.low, Edges::with_low), self.high, Edges::with_high)
    }
}

pub fn run(context: &Context<'_>, args: &EdgesArgs) -> Result<(), Failure> {
    let (edges, inputs) = (args.options.operator(255.0), &args.inputs);
    edges.output_size(1, 1).map_err(Failure::usage)?;
    let mut batch = Batch::new(context, &inputs.paths, files::PICTURES, &inputs.shared)?;
    batch.prepare(args.output.as_deref(), files::check_picture_path)?;
    batch.prepare(args.points.as_deref(), files::check_table_path)?;
    batch.run(&|task| {
        let picture = task.open(task.input(), inputs)?;
        let output = task
            .optional_target(&args.output, task.extension(&edges.stored_as(&picture.origin())))?;
        let table = task.optional_target(&args.points, "csv")?;
        if task.is_done(output.iter().chain(&table)) {
            return Ok(());
        }
        let mut count = 0;
        if let Some(path) = &output {
            count = task.run_to(&edges, &picture, path, None)?.marks;
        }
        if let Some(path) = &table {
            let mut points = EdgePoints::default();
            task.run(&edges.locator(), &picture, &mut points)?;
            let points = points.into_points();
            count = points.len();
            let row = |point: EdgePoint| {
                [point.plane as f64, point.position[0], point.position[1], point.strength]
            };
            task.keep_table(files::table(path, files::POINT_COLUMNS, points.into_iter().map(row))?);
        }
        task.summarise(&picture, files::listed([&output, &table]), format_args!(": {count} marks"));
        Ok(())
    })
}
