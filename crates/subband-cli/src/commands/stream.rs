//! The command that filters raw video in a pipe.

use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Instant;

use clap::{Args, Subcommand};
use subband::{Channels, Operator, Origin, PixelFormat, SampleType, Shape, Stream};

use super::denoise::options::{DenoiseOptions, Method};
use super::edges::EdgeOptions;
use crate::args::Hardware;
use crate::context::Context;
use crate::report::{Failure, say};

pub const PIPE: &str = "\
Example:
  ffmpeg -i in.mp4 -f rawvideo -pix_fmt gray - |
    subband stream denoise --size 1920x1080 |
    ffmpeg -f rawvideo -pix_fmt gray -s 1920x1080 -i - out.mp4";

#[derive(Subcommand)]
pub enum StreamCommand {
    /// Remove white noise from each frame
    #[command(after_help = PIPE)]
    Denoise {
        #[command(flatten)]
        options: DenoiseOptions,
        #[command(flatten)]
        frames: Frames,
    },
    /// Mark each frame's edges in white
    Edges {
        #[command(flatten)]
        options: EdgeOptions,
        #[command(flatten)]
        frames: Frames,
    },
}

#[derive(Args)]
pub struct Frames {
    /// Each frame's width and height, such as 1920x1080
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub size: Shape,
    /// gray, gray16le or rgb24, as ffmpeg's -pix_fmt
    #[arg(long, value_name = "FORMAT", default_value_t)]
    pub format: PixelFormat,
    #[command(flatten)]
    pub hardware: Hardware,
}

fn size(text: &str) -> Result<Shape, &'static str> {
    let side = |text: &str| text.parse().ok().filter(|&side: &usize| side > 0);
    let sides =
        text.split_once(['x', 'X']).and_then(|(width, height)| side(height).zip(side(width)));
    sides.map(Shape::from).ok_or("give a width and a height above 0, such as 1920x1080")
}

/// Frames that are being read or wait for their turn. Their number bounds the memory.
const BUFFERS: usize = 3;

pub fn run(context: &Context<'_>, command: &StreamCommand) -> Result<(), Failure> {
    match command {
        StreamCommand::Denoise { options, frames } => {
            let channels = Channels::of(frames.format == PixelFormat::Rgb24, 1);
            let origin =
                Origin::new(SampleType::Uint16, channels).with_range(0.0, frames.format.white())?;
            let denoiser = options.denoiser(Method::Atrous, false)?;
            filter(context, &denoiser.operator(&origin)?, frames)
        }
        StreamCommand::Edges { options, frames } => {
            filter(context, &options.operator(frames.format.white()), frames)
        }
    }
}

fn filter(context: &Context<'_>, operator: &dyn Operator, frames: &Frames) -> Result<(), Failure> {
    let size = (frames.size.rows(), frames.size.cols());
    operator.output_size(size.0, size.1).map_err(Failure::usage)?;
    if io::stdin().is_terminal() || io::stdout().is_terminal() {
        return Err(Failure::Usage(
            "raw frames need a pipe or a file on both standard input and standard output".into(),
        ));
    }
    let device = frames.hardware.apply(context.selector()).open()?.device;
    let mut stream = Stream::new(&device, operator, frames.format, size)?;
    let (mut sink, start) = (Sink { frames: 0, closed: false }, Instant::now());
    let left_over = pump(&mut stream, &mut sink)?;
    if left_over > 0 {
        let message = format!(
            "the input ends {left_over} bytes into a frame of {}, which is left out: check --size and --format",
            stream.frame_bytes()
        );
        if sink.frames == 0 {
            return Err(Failure::Job(message));
        }
        say(format_args!("note: {message}"));
    }
    say(format_args!(
        "{} frames at {:.0} a second on {}{}",
        sink.frames,
        sink.frames as f64 / start.elapsed().as_secs_f64(),
        device.info(),
        if sink.closed { ", until the output was closed" } else { "" }
    ));
    Ok(())
}

/// Runs until either pipe ends. Returns the bytes of a last, partial frame.
fn pump(stream: &mut Stream, sink: &mut Sink) -> Result<usize, Failure> {
    let (recycle, empty) = mpsc::channel();
    (0..BUFFERS).for_each(|_| drop(recycle.send(Vec::new())));
    let filled = read_frames(empty, stream.frame_bytes())?;
    let mut end = Ok(0);
    while !sink.closed {
        let next = match filled.try_recv() {
            // A live source must not wait for later frames to see this one.
            Err(TryRecvError::Empty) if sink.write(stream.pop()?)? => continue,
            Err(_) => filled.recv().ok(),
            Ok(frame) => Some(frame),
        };
        match next {
            Some(Ok(frame)) if frame.len() == stream.frame_bytes() => {
                sink.write(stream.push(&frame)?)?;
                drop(recycle.send(frame));
            }
            last => {
                end = last.map_or(Ok(0), |last| last.map(|partial| partial.len()));
                break;
            }
        }
    }
    while !sink.closed && sink.write(stream.pop()?)? {}
    end.map_err(|error| Failure::Job(format!("standard input: {error}")))
}

/// Fills each `empty` buffer on a thread, so that reading overlaps work and writing. The thread is
/// never joined: after the output closes, it may wait for input that does not come.
fn read_frames(
    empty: Receiver<Vec<u8>>,
    bytes: usize,
) -> Result<Receiver<io::Result<Vec<u8>>>, Failure> {
    let (sender, filled) = mpsc::channel();
    let read = move || {
        for mut frame in empty {
            frame.clear();
            let result = frame
                .try_reserve_exact(bytes)
                .map_err(io::Error::from)
                .and_then(|()| io::stdin().lock().take(bytes as u64).read_to_end(&mut frame));
            let whole = result.as_ref().is_ok_and(|&read| read == bytes);
            if sender.send(result.map(|_| frame)).is_err() || !whole {
                break;
            }
        }
    };
    std::thread::Builder::new()
        .spawn(read)
        .map_err(|error| Failure::Job(format!("no thread can start: {error}")))?;
    Ok(filled)
}

/// Standard output.
struct Sink {
    frames: u64,
    closed: bool,
}

impl Sink {
    /// Returns whether there was a frame.
    fn write(&mut self, frame: Option<&[u8]>) -> Result<bool, Failure> {
        let (Some(frame), mut output) = (frame, io::stdout().lock()) else { return Ok(false) };
        match output.write_all(frame).and_then(|()| output.flush()) {
            Ok(()) => self.frames += 1,
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed = true,
            Err(error) => return Err(Failure::Job(format!("standard output: {error}"))),
        }
        Ok(true)
    }
}
