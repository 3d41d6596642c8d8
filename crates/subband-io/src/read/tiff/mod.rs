use std::io::{Read, Seek};

use image::metadata::Orientation;
use tiff::decoder::{Decoder, DecodingSampleType, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use crate::file::{Fault, claimed_samples, zeros};
use crate::picture::Raw;
use crate::{Channels, Picture, SampleType};

struct Page {
    bytes: Vec<u8>,
    sample_type: SampleType,
    axes: [(usize, usize); 3],
}

const SUPPORTED: &str = "use gray or RGB of 8 to 64 bits";

pub(super) fn read(reader: impl Read + Seek) -> Result<Picture, Fault> {
    decode(reader).map_err(|fault| match fault.downcast_ref() {
        Some(TiffError::UnsupportedError(kind)) => format!("{kind}: {SUPPORTED}").into(),
        Some(error) => format!("the file is truncated or damaged: {error}").into(),
        None => fault,
    })
}

fn decode(reader: impl Read + Seek) -> Result<Picture, Fault> {
    // One strip may be a whole large picture. The size of the picture itself is checked below.
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = usize::MAX;
    let mut decoder = Decoder::new(reader)?.with_limits(limits);
    let orientation = decoder.find_tag_unsigned(Tag::Orientation)?.and_then(Orientation::from_exif);
    let description = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let mut pages = vec![page(&mut decoder)?];
    while decoder.more_images() {
        decoder.next_image()?;
        let thumbnail = decoder
            .find_tag_unsigned::<u32>(Tag::NewSubfileType)?
            .is_some_and(|kind| kind & 1 == 1);
        if !thumbnail {
            pages.push(page(&mut decoder)?);
        }
    }
    // ImageJ gives a large stack a header for its first page only.
    let claimed =
        description.lines().find_map(|line| line.strip_prefix("images=")?.parse::<usize>().ok());
    if let Some(count) =
        claimed.filter(|&count| description.starts_with("ImageJ") && count > pages.len())
    {
        return Err(format!("it is an ImageJ stack of {count} pages with headers for {}: save it as BigTIFF or .npy", pages.len()).into());
    }
    let form = |page: &Page| (page.sample_type, page.axes.map(|(len, _)| len));
    let channels = match (pages.len(), pages[0].axes[0].0) {
        _ if pages.iter().any(|page| form(page) != form(&pages[0])) => {
            return Err("its pages differ in size or type".into());
        }
        (1, 1) => Channels::Gray,
        (1, _) => Channels::Rgb,
        (_, 1) => Channels::Stack,
        _ => {
            return Err(
                "a TIFF of several colour pages is not supported: save one file for each".into()
            );
        }
    };
    let parts: Vec<Raw<'_>> = pages
        .iter()
        .map(|page| Raw { bytes: &page.bytes, sample_type: page.sample_type, axes: page.axes })
        .collect();
    Ok(Picture::new(&parts, channels)?.oriented(orientation.unwrap_or(Orientation::NoTransforms)))
}

fn page(decoder: &mut Decoder<impl Read + Seek>) -> Result<Page, Fault> {
    let ((cols, rows), colour) = (decoder.dimensions()?, decoder.colortype()?);
    let (rows, cols, stored) = (rows as usize, cols as usize, usize::from(colour.num_samples()));
    claimed_samples(&[rows, cols, stored])?;
    let layout = decoder.image_buffer_layout()?;
    let unsupported = || {
        format!(
            "these {stored} channels of {} bits are not supported: {SUPPORTED}",
            colour.bit_depth()
        )
    };
    let has_alpha = matches!(
        decoder.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?.as_deref(),
        Some([1 | 2])
    );
    let planes = match colour {
        ColorType::Gray(_) | ColorType::GrayA(_) => 1,
        ColorType::Multiband { num_samples: 2, .. } if has_alpha => 1,
        ColorType::RGB(_) | ColorType::RGBA(_) => 3,
        _ => return Err(unsupported().into()),
    };
    let sample_type = layout
        .sample_type
        .map(sample_type)
        .filter(|kind| 8 * kind.bytes() == usize::from(colour.bit_depth()));
    let sample_type = sample_type.ok_or_else(unsupported)?;
    let white_is_zero =
        decoder.find_tag_unsigned::<u16>(Tag::PhotometricInterpretation)? == Some(0);
    if white_is_zero
        && matches!(sample_type, SampleType::Float16 | SampleType::Float32 | SampleType::Float64)
    {
        return Err("float samples marked MinIsWhite have no white to be inverted about: save them as MinIsBlack".into());
    }
    let mut bytes = zeros(layout.complete_len)?;
    decoder.read_image_bytes(&mut bytes)?;
    let strides =
        if layout.planes > 1 { [rows * cols, cols, 1] } else { [1, cols * stored, stored] };
    Ok(Page {
        bytes,
        sample_type,
        axes: [(planes, strides[0]), (rows, strides[1]), (cols, strides[2])],
    })
}

fn sample_type(decoded: DecodingSampleType) -> SampleType {
    match decoded {
        DecodingSampleType::U8 => SampleType::Uint8,
        DecodingSampleType::U16 => SampleType::Uint16,
        DecodingSampleType::U32 => SampleType::Uint32,
        DecodingSampleType::U64 => SampleType::Uint64,
        DecodingSampleType::I8 => SampleType::Int8,
        DecodingSampleType::I16 => SampleType::Int16,
        DecodingSampleType::I32 => SampleType::Int32,
        DecodingSampleType::I64 => SampleType::Int64,
        DecodingSampleType::F16 => SampleType::Float16,
        DecodingSampleType::F32 => SampleType::Float32,
        DecodingSampleType::F64 => SampleType::Float64,
    }
}
