//! TIFF. The `tiff` crate unpacks the samples, and what they mean is decided here.

mod page;
mod retagged;

use std::io::{Read, Seek};

use image::metadata::Orientation;
use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;

use self::page::{Form, Page};
use self::retagged::Retagged;
use crate::fs::file::{Fault, claimed_samples, damaged};
use crate::{Channels, Picture};

/// Both readers are of the same file.
pub(super) fn read<R: Read + Seek>(tags: R, samples: R) -> Result<Picture, Fault> {
    decode(tags, samples).map_err(|fault| match fault.downcast_ref() {
        Some(TiffError::UnsupportedError(kind)) => {
            format!("this TIFF is not supported: {kind}").into()
        }
        Some(error) => damaged(error),
        None if fault.is::<std::io::Error>() => damaged(fault),
        None => fault,
    })
}

fn decoder<R: Read + Seek>(reader: R) -> Result<Decoder<R>, Fault> {
    // One strip may be a whole large picture. The size of the picture itself is checked apart.
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = usize::MAX;
    Ok(Decoder::new(reader)?.with_limits(limits))
}

fn decode<R: Read + Seek>(tags: R, samples: R) -> Result<Picture, Fault> {
    let (mut tags, mut samples) = (decoder(tags)?, Retagged::new(samples)?);
    let orientation = tags.find_tag_unsigned(Tag::Orientation)?.and_then(Orientation::from_exif);
    let description = tags.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let (imagej, mut forms) = (description.starts_with("ImageJ"), Vec::new());
    loop {
        // Thumbnails and masks are left out, unless there is nothing else.
        let minor = tags.find_tag_unsigned::<u32>(Tag::NewSubfileType)?.unwrap_or(0) & 0b101 != 0;
        let wanted = !minor || !(tags.more_images() || forms.iter().any(Option::is_some));
        forms.push(wanted.then(|| Form::read(&mut tags, &mut samples, imagej)).transpose()?);
        if !tags.more_images() {
            break;
        }
        tags.next_image()?;
    }
    let sizes = Vec::from_iter(forms.iter().flatten().map(Form::size));
    check_complete(&description, sizes.len())?;
    let (colour, [planes, rows, cols]) = sizes[0];
    if sizes.iter().any(|size| *size != sizes[0]) {
        return Err(DIFFER.into());
    }
    let planes = planes * sizes.len();
    claimed_samples(&[planes, rows, cols][usize::from(planes == 1)..])?;

    let (mut samples, mut pages) = (decoder(samples)?, Vec::new());
    for (number, form) in forms.iter().enumerate() {
        if number > 0 {
            samples.next_image()?;
        }
        pages.extend(form.as_ref().map(|form| form.decode(&mut samples)).transpose()?);
    }
    let parts = Vec::from_iter(pages.iter().map(Page::raw));
    if parts.iter().any(|part| part.sample_type != parts[0].sample_type) {
        return Err(DIFFER.into());
    }
    let channels = Channels::of(colour, if colour { planes / 3 } else { planes });
    Picture::new(&parts, channels)?.oriented(orientation.unwrap_or(Orientation::NoTransforms))
}

const DIFFER: &str = "its pages differ in size or type";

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
