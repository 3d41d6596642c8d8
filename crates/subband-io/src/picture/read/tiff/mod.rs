//! TIFF. The `tiff` crate unpacks the samples, and what they mean is decided here.

mod chunks;
mod describe;
mod form;
mod page;
mod retagged;

use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use image::metadata::Orientation;
use subband_backend::{Alpha, Holes, HostThreads};
use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{IfdPointer, Tag};

use self::describe::Description;
use self::form::Form;
use self::retagged::Retagged;
use super::Store;
use crate::formats::raw::Block;
use crate::fs::file::{Fault, claimed_samples, damaged};
use crate::fs::shared::SharedFile;
use crate::picture::row_reader::{Blocks, RowReader};
use crate::{Channels, Origin, SampleType};

type Reader = Decoder<Retagged>;

#[derive(Clone)]
struct Page {
    /// The number of its directory.
    directory: usize,
    form: Arc<Form>,
    /// How far its samples lie after those of that directory, where one header stands for a whole stack.
    shift: u64,
}

/// What is known of a file whose pages are alike. Each thread decodes them for itself.
struct Layout {
    /// It shows every page as plain gray.
    file: Retagged,
    pages: Vec<Page>,
    /// The slope and the intercept of its samples, and the type that holds the results.
    line: Option<([f64; 2], SampleType)>,
}

struct Tiff {
    layout: Arc<Layout>,
    samples: Reader,
    /// The directory that the decoder is at.
    current: usize,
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

fn decoder(file: &Retagged) -> Result<Reader, Fault> {
    // One strip may be a whole large image. The size of the image itself is checked apart.
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = usize::MAX;
    Ok(Decoder::new(file.another())?.with_limits(limits))
}

/// An image that is to be turned is decoded whole.
pub(super) fn open(path: &Path, file: SharedFile) -> Result<Store, Fault> {
    Ok(match by_rows(file)? {
        (reader, Orientation::NoTransforms) => Store::Rows(reader),
        (reader, turn) => Store::Whole(reader.load(path, &HostThreads::default())?.oriented(turn)?),
    })
}

pub(super) fn by_rows(file: SharedFile) -> Result<(RowReader, Orientation), Fault> {
    parse(file).map_err(explained)
}

fn is_minor(subfile_type: Option<u32>) -> bool {
    subfile_type.unwrap_or(0) & 0b101 != 0
}

/// The directory of the image, where the file's first is its thumbnail and has it among its own.
fn under_thumbnail(tags: &mut Reader) -> Result<Option<IfdPointer>, Fault> {
    if !is_minor(tags.find_tag_unsigned(Tag::NewSubfileType)?) {
        return Ok(None);
    }
    for pointer in tags.find_tag(Tag::SubIfd)?.map_or(Ok(Vec::new()), |own| own.into_ifd_vec())? {
        let directory = tags.read_directory(pointer)?;
        if !is_minor(tags.read_directory_tags(&directory).find_tag_unsigned(Tag::NewSubfileType)?) {
            return Ok(Some(pointer));
        }
    }
    Ok(None)
}

/// What a file's directories are.
struct Directories {
    /// Those of the largest pages. Thumbnails and masks count only if there is nothing else.
    main: Vec<usize>,
    /// The number of pages of any size.
    pages: usize,
    /// That of GDAL's mask for the main pages, which is 0 at their holes.
    mask: Option<usize>,
}

fn directories(tags: &mut Reader) -> Result<Directories, Fault> {
    let mut masks = Vec::new();
    let mut all = Vec::new();
    loop {
        let kind = tags.find_tag_unsigned(Tag::NewSubfileType)?;
        masks.extend((kind == Some(0b100)).then_some(all.len()));
        all.push((!is_minor(kind), tags.dimensions()?));
        if !tags.more_images() {
            break;
        }
        tags.next_image()?;
    }
    let rank =
        |&&(major, (cols, rows)): &&(bool, (u32, u32))| (major, u64::from(cols) * u64::from(rows));
    let main = *all.iter().rev().max_by_key(rank).ok_or("it has no page")?;
    Ok(Directories {
        main: (0..all.len()).filter(|&number| all[number] == main).collect(),
        pages: all.iter().filter(|page| page.0).count(),
        mask: masks.into_iter().find(|&number| main.0 && all[number].1 == main.1),
    })
}

fn parse(file: SharedFile) -> Result<(RowReader, Orientation), Fault> {
    let mut file = Retagged::new(BufReader::new(file))?;
    let mut tags = decoder(&file)?;
    let orientation = tags.find_tag_unsigned(Tag::Orientation)?.and_then(Orientation::from_exif);
    if let Some(pointer) = under_thumbnail(&mut tags)? {
        file.start_at(pointer.0);
        tags = decoder(&file)?;
    }
    let Directories { main: directories, pages: all, mask } = directories(&mut tags)?;
    let (description, mut pages) =
        (Description::read(&mut tags, directories[0])?, Vec::<Page>::new());
    for &directory in &directories {
        tags.seek_to_image(directory)?;
        let form = Form::read(&mut tags, &mut file, &description, directories.len())?;
        if pages.first().is_none_or(|first| first.form.kind() == form.kind()) {
            pages.push(Page { directory, form: form.into(), shift: 0 });
        }
    }
    let left_out = all.saturating_sub(pages.len());
    let form = pages[0].form.clone();
    if let Some(count) = description.claimed_pages(form.stored).filter(|&count| count > pages.len())
    {
        let bytes = form.contiguous_bytes(count, file.length()?).filter(|_| pages.len() == 1);
        let bytes =
            bytes.ok_or_else(|| damaged(format_args!("it lacks some of its {count} pages")))?;
        claimed_samples(&[count, form.rows, form.cols])?;
        crate::fs::file::room_for::<Page>(count)?;
        pages = (0..count as u64)
            .map(|page| Page { shift: page * bytes, ..pages[0].clone() })
            .collect();
    }

    let (mut origin, order) = description.origin(&form, pages.len(), left_out);
    if let Some(order) = order {
        pages = order.into_iter().map(|number| pages[number].clone()).collect();
    }
    if let Some(alpha) = form.alpha() {
        let pages = vec![Page { form: alpha.into(), ..pages[0].clone() }];
        let layout = Layout { file: file.another(), pages, line: None };
        let alpha = layout.reader(Origin::new(form.sample_type, Channels::Gray))?;
        origin = origin.with_alpha(Some(Alpha(Arc::new(alpha))));
    }
    if let Some((indices, nodata)) = form.indices().filter(|_| pages.len() == 1) {
        let pages = vec![Page { form: indices.into(), ..pages[0].clone() }];
        let marked = Origin::new(form.sample_type, Channels::Gray).with_nodata(Some(nodata));
        let indices = Layout { file: file.another(), pages, line: None }.reader(marked)?;
        let holes = Holes::find(&indices, &Default::default(), &|_| Ok(()))?;
        origin = origin.with_holes(holes.and_then(|own| own.merged(&vec![vec![0]; 3], false)));
    } else if let Some(directory) = mask.filter(|_| pages.len() == 1 && description.is_mapped()) {
        tags.seek_to_image(directory)?;
        let mask = Form { nodata: None, ..Form::read(&mut tags, &mut file, &description, 1)? };
        let pages = vec![Page { directory, form: mask.into(), shift: 0 }];
        let mask = Layout { file: file.another(), pages, line: None }.reader(Origin::default())?;
        let holes = Holes::of_validity(&mask)?;
        origin = origin
            .with_holes(holes.and_then(|own| own.merged(&vec![vec![0]; form.kept.len()], false)));
    }
    // GDAL turns nothing, so an image on the map lies as it is stored.
    let orientation = orientation.filter(|_| !description.is_mapped());
    let line = description.line(&form);
    Ok((
        Layout { file, pages, line }.reader(origin)?,
        orientation.unwrap_or(Orientation::NoTransforms),
    ))
}

impl Layout {
    fn reader(self, origin: Origin) -> Result<RowReader, Fault> {
        let (form, layout) = (self.pages[0].form.clone(), Arc::new(self));
        let dims = [form.kept.len() * layout.pages.len(), form.rows, form.cols];
        claimed_samples(&dims[usize::from(dims[0] == 1)..])?;
        Ok(RowReader::new(dims, origin, None, move || {
            let samples = decoder(&layout.file).map_err(explained)?;
            Ok(Box::new(Tiff { layout: layout.clone(), samples, current: 0 }))
        }))
    }
}

impl Tiff {
    fn turn_to(&mut self, page: usize) -> Result<(&Page, &mut Reader), Fault> {
        let page = &self.layout.pages[page];
        if self.current != page.directory {
            self.samples.seek_to_image(page.directory).map_err(|error| explained(error.into()))?;
            self.current = page.directory;
        }
        Ok((page, &mut self.samples))
    }
}

impl Blocks for Tiff {
    fn block(&mut self, plane: usize, row: usize) -> Result<Block, Fault> {
        let planes = self.layout.pages[0].form.kept.len();
        let (Page { form, shift, .. }, samples) = self.turn_to(plane / planes)?;
        let mut block =
            form.decode_block(samples, *shift, plane % planes, row).map_err(explained)?;
        block.first[0] += plane / planes * planes;
        match self.layout.line {
            Some((line, sample_type)) => block.rescaled(line, sample_type),
            None => Ok(block),
        }
    }

    fn block_size(&mut self) -> Result<Option<[usize; 2]>, Fault> {
        let (Page { form, .. }, samples) = self.turn_to(0)?;
        Ok(Some([form.kept.len(), form.block_rows(samples)]))
    }
}
