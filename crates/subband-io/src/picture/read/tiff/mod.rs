//! TIFF. The `tiff` crate unpacks the samples, and what they mean is decided here.

mod page;
mod retagged;

use std::io::{Read, Seek};

use image::metadata::Orientation;
use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;

use self::page::Form;
use self::retagged::Retagged;
use crate::formats::raw::Block;
use crate::fs::file::{Fault, claimed_samples, damaged};
use crate::picture::decoded::Decoded;
use crate::{Channels, Origin};

/// A file whose pages are known to be alike.
pub(crate) struct Tiff<R: Read + Seek> {
    samples: Decoder<Retagged<R>>,
    /// Each comes with the number of its directory.
    pages: Vec<(usize, Form)>,
    /// The directory that the decoder is at.
    current: usize,
    orientation: Orientation,
}

fn explained(fault: Fault) -> Fault {
    match fault.downcast_ref() {
        Some(TiffError::UnsupportedError(kind)) => {
            format!("this TIFF is not supported: {kind}").into()
        }
        Some(error) => damaged(error),
        None if fault.is::<std::io::Error>() => damaged(fault),
        None => fault,
    }
}

fn decoder<R: Read + Seek>(reader: R) -> Result<Decoder<R>, Fault> {
    // One strip may be a whole large picture. The size of the picture itself is checked apart.
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = usize::MAX;
    Ok(Decoder::new(reader)?.with_limits(limits))
}

impl<R: Read + Seek> Tiff<R> {
    /// Both readers are of the same file.
    pub fn open(tags: R, samples: R) -> Result<Self, Fault> {
        Self::parse(tags, samples).map_err(explained)
    }

    fn parse(tags: R, samples: R) -> Result<Self, Fault> {
        let (mut tags, mut samples) = (decoder(tags)?, Retagged::new(samples)?);
        let orientation =
            tags.find_tag_unsigned(Tag::Orientation)?.and_then(Orientation::from_exif);
        let description = tags.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
        let (imagej, mut forms) = (description.starts_with("ImageJ"), Vec::new());
        loop {
            // Thumbnails and masks are left out, unless there is nothing else.
            let minor =
                tags.find_tag_unsigned::<u32>(Tag::NewSubfileType)?.unwrap_or(0) & 0b101 != 0;
            let wanted = !minor || !(tags.more_images() || forms.iter().any(Option::is_some));
            forms.push(wanted.then(|| Form::read(&mut tags, &mut samples, imagej)).transpose()?);
            if !tags.more_images() {
                break;
            }
            tags.next_image()?;
        }
        let pages =
            forms.into_iter().enumerate().filter_map(|(number, form)| Some((number, form?)));
        let pages = Vec::from_iter(pages);
        check_complete(&description, pages.len())?;
        let kind = |(_, form): &(usize, Form)| (form.size(), form.result_type());
        if pages.iter().any(|page| kind(page) != kind(&pages[0])) {
            return Err("its pages differ in size or type".into());
        }
        let [planes, rows, cols] = pages[0].1.size().1;
        let planes = planes * pages.len();
        claimed_samples(&[planes, rows, cols][usize::from(planes == 1)..])?;
        let orientation = orientation.unwrap_or(Orientation::NoTransforms);
        Ok(Self { samples: decoder(samples)?, pages, current: 0, orientation })
    }

    fn channels(&self) -> Channels {
        let (colour, [planes, ..]) = self.pages[0].1.size();
        Channels::of(colour, if colour { 1 } else { planes } * self.pages.len())
    }

    /// Its planes, rows and columns, and how it is stored, unless it is to be turned.
    pub fn upright(&self) -> Option<([usize; 3], Origin)> {
        let form = &self.pages[0].1;
        let [planes, rows, cols] = form.size().1;
        let origin = Origin::new(form.result_type(), self.channels());
        (self.orientation == Orientation::NoTransforms)
            .then_some(([planes * self.pages.len(), rows, cols], origin))
    }

    fn turn_to(&mut self, page: usize) -> Result<(&Form, &mut Decoder<Retagged<R>>), Fault> {
        let (directory, form) = &self.pages[page];
        if self.current != *directory {
            self.samples.seek_to_image(*directory)?;
            self.current = *directory;
        }
        Ok((form, &mut self.samples))
    }

    pub fn read(mut self) -> Result<Decoded, Fault> {
        let count = self.pages.len();
        let decode = |page| self.turn_to(page).and_then(|(form, samples)| form.decode(samples));
        let pages = (0..count).map(decode).collect::<Result<Vec<_>, _>>().map_err(explained)?;
        let parts = Vec::from_iter(pages.iter().map(Block::raw));
        Decoded::new(&parts, self.channels())?.oriented(self.orientation)
    }

    /// The planes of a page, and the rows that can only be decoded together.
    pub fn block_size(&mut self) -> Result<[usize; 2], Fault> {
        let (form, samples) = self.turn_to(0).map_err(explained)?;
        Ok([form.size().1[0], form.block_rows(samples)])
    }

    /// The fewest rows that can be decoded with this row of this plane.
    pub fn block(&mut self, plane: usize, row: usize) -> Result<Block, Fault> {
        let planes = self.pages[0].1.size().1[0];
        let (form, samples) = self.turn_to(plane / planes).map_err(explained)?;
        let mut block = form.decode_block(samples, plane % planes, row).map_err(explained)?;
        block.first[0] += plane / planes * planes;
        Ok(block)
    }
}

/// ImageJ gives a large stack a header for its first page only, and tifffile may.
fn check_complete(description: &str, pages: usize) -> Result<(), Fault> {
    if description.contains(r#""truncated": true"#) {
        return Err(
            "it is a stack with a header for one page only: save it with one for each".into()
        );
    }
    let claimed =
        description.lines().find_map(|line| line.strip_prefix("images=")?.parse::<usize>().ok());
    match claimed.filter(|&count| description.starts_with("ImageJ") && count > pages) {
        Some(count) => Err(format!("it is an ImageJ stack of {count} pages with headers for {pages}: save it as BigTIFF or .npy").into()),
        None => Ok(()),
    }
}
