//! The command that fuses pictures.

use std::path::Path;

use subband::io::{self, Channels, Origin, Picture, SampleType};
use subband::ndarray::{ArrayD, Axis};
use subband::{DType, Error, Real, Result, Shape};

use crate::args::FuseArgs;
use crate::batch::Batch;
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, progress, say};

/// The work on a sample, against a transform's.
const EFFORT: usize = 50;

pub fn run(args: &FuseArgs) -> Result<(), Failure> {
    args.fusion(false).map_err(Failure::usage)?;
    let (mut batch, inputs) =
        Batch::new(&args.inputs.paths, pictures::KIND, &args.inputs.shared)?.joined();
    if inputs.len() < 2 {
        return Err(Failure::Usage("fuse needs two or more pictures, or a folder of them".into()));
    }
    batch.prepare(&args.output, |path| io::check_picture_path(path))?;
    let mut session = Session::new(&args.inputs.shared, inputs.len());
    session.effort = EFFORT;
    batch.run(|item| {
        let (mut all, mut dtype) = (Vec::<Picture>::new(), DType::F32);
        for input in &inputs {
            let picture = pictures::read(input, args.inputs.gray)?;
            let size = |picture: &Picture| picture.shape()[picture.shape().len() - 2..].to_vec();
            if picture.origin().channels().is_stack() {
                say(format_args!(
                    "note: {} is a stack, and only its first page is fused",
                    input.display()
                ));
            }
            if let Some(first) = all.first().map(size).filter(|first| *first != size(&picture)) {
                return Err(Error::file(
                    input,
                    format!(
                        "its size is {:?}, but the first picture's is {first:?}",
                        size(&picture)
                    ),
                ));
            }
            if pictures::precision_for_squares(args.inputs.shared.precision, &picture.origin())?
                == DType::F64
            {
                dtype = DType::F64;
            }
            all.push(picture);
        }
        let output = batch.target(item, &args.output, pictures::extension(&all[0].origin()))?;
        in_precision!(dtype, fuse(&mut session, args, all, &output))
    })
}

fn first_page<T: Real>(picture: Picture) -> Result<ArrayD<T>> {
    Ok(match (picture.origin().channels(), picture.into_array()?) {
        (Channels::Stack, pages) => pages.index_axis_move(Axis(0), 0),
        (Channels::RgbStack, pages) => pages.slice_axis_move(Axis(0), (..3).into()),
        (_, picture) => picture,
    })
}

fn fuse<T: Real>(
    session: &mut Session,
    args: &FuseArgs,
    all: Vec<Picture>,
    output: &Path,
) -> Result<()> {
    let (first, shape) = (all[0].origin(), Shape::from_dims(all[0].shape())?);
    let bytes = all.iter().all(|picture| picture.origin().sample_type() == SampleType::Uint8);
    let (fusion, arrays) =
        (args.fusion(bytes)?, all.into_iter().map(first_page::<T>).collect::<Result<Vec<_>>>()?);
    let views = Vec::from_iter(arrays.iter().map(|array| array.view()));
    let fused = fusion.run(session.strips(T::DTYPE, shape)?, &views)?;
    let origin = Origin::new(
        first.sample_type(),
        if fused.ndim() == 3 { Channels::Rgb } else { Channels::Gray },
    );
    pictures::write(output, &fused, &args.inputs.shared.ranged(origin)?)?;
    say(format_args!(
        "{} pictures -> {} ({}) {}",
        views.len(),
        output.display(),
        Shape::from_dims(fused.shape())?,
        session.place
    ));
    if args.scores {
        let scores = fusion.scores(&views, &fused.view())?;
        progress::answer(format_args!(
            "entropy {:.4} bits\nmutual information {:.4} bits\nQ^AB/F {:.4}\nSSIM {:.4}",
            scores.entropy, scores.mutual_information, scores.edges, scores.ssim
        ));
    }
    Ok(())
}
