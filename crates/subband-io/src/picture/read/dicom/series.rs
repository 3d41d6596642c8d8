//! A folder of slices as one volume. A slice is decoded when its rows are wanted.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::path::Path;

use dicom_dictionary_std::tags;
use subband_backend::{AxisKind, DType, Metadata};

use super::{Header, Meaning, NO_PIXELS, Slice, origin};
use crate::Origin;
use crate::formats::dicom::{self, Dataset};
use crate::formats::raw::Block;
use crate::formats::units::positive;
use crate::fs::file::{self, Fault};
use crate::picture::row_reader::{Blocks, RowReader};

struct Slices(Origin);

impl Blocks for Slices {
    fn block(&mut self, plane: usize, _: usize) -> Result<Block, Fault> {
        let headers = Header::all(&self.0).ok_or("it has no slices")?;
        let planes = headers[0].meaning.planes();
        let Header { path, meaning: known, .. } = &headers[plane / planes];
        let decode = || {
            let (reader, length) = file::open(path)?;
            let mut dataset = Dataset::read(reader, length, true)?.ok_or(NO_PIXELS)?;
            let meaning = Meaning::of(&dataset)?;
            if size(&meaning) != size(known) {
                return Err("it changed while it was read".into());
            }
            meaning.decode(&mut dataset, (self.0.sample_type(), self.0.nodata()))
        };
        let block = file::about(path, || file::guarded(decode))?;
        Ok(Block { first: [plane / planes * planes, 0], ..block })
    }

    fn block_size(&mut self) -> Result<Option<[usize; 2]>, Fault> {
        Ok(Header::all(&self.0).map(|all| [all[0].meaning.planes(), all[0].meaning.geometry.rows]))
    }
}

fn size(meaning: &Meaning) -> [usize; 3] {
    [meaning.planes(), meaning.geometry.rows, meaning.geometry.cols]
}

/// The headers of its DICOM images, and the number of other files.
fn headers(folder: &Path) -> Result<(Vec<Header>, usize), Fault> {
    let entries = folder.read_dir()?.map(|entry| entry.map(|entry| entry.path()));
    let (mut paths, mut headers) = (entries.collect::<Result<Vec<_>, _>>()?, Vec::new());
    paths.retain(|path| {
        path.is_file() && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    });
    paths.sort();
    for path in &paths {
        let read = || {
            let named = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("dcm"));
            let opened =
                if named || path.metadata()?.len() > 0 { Some(file::open(path)?) } else { None };
            let Some((mut reader, length)) = opened else { return Ok(None) };
            if !dicom::starts(reader.fill_buf()?) {
                return if named { Err("it is no DICOM file".into()) } else { Ok(None) };
            }
            Dataset::read(reader, length, false)?
                .map(|dataset| Header::of(path, dataset))
                .transpose()
        };
        headers.extend(file::about(path, || file::guarded(read))?);
    }
    let others = paths.len() - headers.len();
    Ok((headers, others))
}

/// Sorts them by position. Where each position comes several times, those are the frames of a time series.
fn arranged(mut headers: Vec<Header>) -> Result<(Vec<Header>, Metadata), String> {
    let number =
        |header: &Header| header.elements.numbers(tags::INSTANCE_NUMBER).map_or(0.0, |[own]| own);
    headers.sort_by(|a, b| number(a).total_cmp(&number(b)));
    let slices = headers.into_iter().map(|header| (Slice::of(&header.elements, 0), header));
    let mut slices = Vec::from_iter(slices.enumerate());
    let height = |slice: &Slice| slice.height().unwrap_or_default();
    slices.sort_by(|a, b| height(&a.1.0).total_cmp(&height(&b.1.0)));
    let mut times = BTreeSet::new();
    for group in slices.chunk_by_mut(|a, b| a.1.0.is_at(&b.1.0)) {
        group.iter().try_for_each(|slice| group[0].1.0.check_repeat(&slice.1.0))?;
        group.sort_by_key(|slice| slice.0);
        group.iter_mut().enumerate().for_each(|(time, slice)| slice.0 = time);
        times.insert(group.len());
    }
    let Ok([times]) = <[usize; 1]>::try_from(Vec::from_iter(times)) else {
        return Err("some of its positions have more slices than others".into());
    };
    slices.sort_by_key(|slice| slice.0);
    let (slices, headers): (Vec<_>, Vec<_>) = slices.into_iter().map(|slice| slice.1).unzip();
    let mut metadata = Metadata::default();
    for volume in slices.chunks(slices.len() / times).rev() {
        metadata = Metadata::default();
        Slice::describe(volume, &mut metadata)?;
    }
    if times > 1 {
        metadata.axes.insert(0, (AxisKind::Time, times));
        let interval = headers[0].elements.numbers(tags::REPETITION_TIME);
        metadata.spacing.interval = interval.and_then(|[time]| positive(time / 1000.0));
        metadata.spacing.time_unit = "s".into();
    }
    Ok((headers, metadata))
}

pub(crate) fn open_series(folder: &Path) -> Result<RowReader, Fault> {
    let (headers, others) = headers(folder)?;
    let first = headers.first().ok_or("it is a folder, and has no DICOM series")?;
    let series = headers.iter().map(|header| header.elements.text(tags::SERIES_INSTANCE_UID));
    let count = BTreeSet::from_iter(series).len();
    if count > 1 {
        return Err(format!(
            "it holds {count} DICOM series, and a volume is one: give each a folder of its own"
        )
        .into());
    }
    let [planes, rows, cols] = size(&first.meaning);
    let arranged = match () {
        () if headers.iter().any(|own| size(&own.meaning) != [planes, rows, cols]) => {
            Err("its slices differ in size".into())
        }
        () if first.meaning.geometry.frames > 1 => Err("its files have several frames each".into()),
        () => arranged(headers),
    };
    let (headers, mut metadata) = arranged
        .map_err(|why| format!("it is no volume, since {why}: take its files one by one"))?;
    metadata.remarks.extend(
        (others > 0)
            .then(|| format!("{others} of its files are no DICOM images, and are left out")),
    );

    let storages = Vec::from_iter(headers.iter().map(|header| header.meaning.storage()));
    let same = |own: &(_, Option<f64>)| {
        (own.0, own.1.map(f64::to_bits)) == (storages[0].0, storages[0].1.map(f64::to_bits))
    };
    let storage = if storages.iter().all(same) {
        storages[0]
    } else {
        let wide = storages.iter().any(|own| own.0.precision() == DType::F64);
        let padded = storages.iter().any(|own| own.1.is_some());
        (if wide { DType::F64 } else { DType::F32 }.into(), padded.then_some(f64::NAN))
    };
    let dims = [planes * headers.len(), rows, cols];
    file::claimed_samples(&dims)?;
    let origin = origin(headers, storage, metadata);
    let own = origin.clone();
    Ok(RowReader::new(dims, origin, None, move || Ok(Box::new(Slices(own.clone())))))
}
