//! Data on its way between the host and a device, and the kernels that such data gets.

use ndarray::{Array2, Array3};
use subband_apps::Convolution;
use subband_backend::{
    Backend, Buffer, Coefficients, DType, Description, Device, DeviceInfo, Error, Executable,
    InMemory, Layout, Packed, Program, Result, Rows, SampleType, SamplesMut, Source, Strips,
};
use subband_transforms::{Contourlet, Dwt};

use crate::strips::Distant;
use crate::{Outcome, compare, plans};

pub(crate) const CHECKS: &[plans::Check] = &[
    ("packed samples are widened exactly", packed_samples_are_widened_exactly),
    ("large copies are whole and checked", large_copies_are_whole_and_checked),
    ("of equal coefficients the first are kept", of_equal_coefficients_the_first_are_kept),
    ("ties are cut exactly past 2^24 coefficients", ties_are_cut_exactly_among_many),
];

struct General(Device);

/// The device with the kernels that suit every size, for all its programs.
pub(crate) fn general(device: &Device) -> Device {
    Device::new(General(device.clone()))
}

/// Whether any of its ops has kernels that are tuned to a size.
pub(crate) fn has_general_kernels(program: &Program) -> bool {
    let tuned = ["lift", "polynomial", "quadrature", "separable", "stationary", "window"];
    program.ops().iter().any(|op| tuned.contains(&op.name()))
}

impl Backend for General {
    fn info(&self) -> DeviceInfo {
        self.0.info()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        self.0.backend().allocate(bytes)
    }

    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        self.0.backend().compile_general(program)
    }

    fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }
}

/// It gives its samples only as they are packed.
struct OnlyPacked<'a>(Packed<'a>, Description);

impl Source for OnlyPacked<'_> {
    fn description(&self) -> Result<Description> {
        Ok(self.1.clone())
    }

    fn read(&self, _: &Rows, _: SamplesMut<'_>) -> Result<()> {
        Err(Error::Invalid("the packed samples were not used".into()))
    }

    fn packed(&self) -> Option<Packed<'_>> {
        Some(self.0)
    }
}

fn packed_samples_are_widened_exactly(device: &Device) -> Outcome {
    let identity = Convolution::new(&Array2::from_shape_fn((3, 1), |(row, _)| f64::from(row == 1)));
    let mut random = fastrand::Rng::with_seed(1);
    type Value = fn(u16) -> f64;
    let types: [(_, Value); 4] = [
        (SampleType::Uint8, |bits| (bits as u8).into()),
        (SampleType::Int8, |bits| (bits as i8).into()),
        (SampleType::Uint16, |bits| bits.into()),
        (SampleType::Int16, |bits| (bits as i16).into()),
    ];
    for (sample_type, value) in types {
        // The rows are whole words or not, and the last two go in strips that do and do not overlap.
        for (shape, limit) in [
            ((1, 1, 1), 1 << 30),
            ((3, 33, 37), 1 << 30),
            ((2, 900, 64), 200_000),
            ((1, 999, 31), 60_000),
        ] {
            let picture = Array3::from_shape_simple_fn(shape, || random.u16(..));
            let narrow = Vec::from_iter(picture.iter().map(|&bits| bits as u8));
            let wide = bytemuck::cast_slice(picture.as_slice().ok_or("it is dense")?);
            let bytes = if sample_type.bytes() == 1 { &narrow[..] } else { wide };
            let description = Description::picture(shape.into(), Default::default());
            let source =
                OnlyPacked(Packed::new(bytes, sample_type).ok_or("it is aligned")?, description);
            for device in [device.clone(), Device::new(Distant(device.clone()))] {
                let mut found = InMemory::default();
                Strips::new(&device).with_limit(limit).apply_rows(
                    &identity,
                    &source,
                    DType::F32,
                    &mut found,
                )?;
                let found = Vec::from_iter(found.into_array::<f64>()?);
                let expected = Vec::from_iter(picture.iter().map(|&bits| value(bits)));
                compare(format_args!("{sample_type} of {shape:?}"), &found, &expected, 0.0)?;
            }
        }
    }
    Ok(())
}

/// The sizes are past those at which threads share a copy, and end within a chunk.
fn large_copies_are_whole_and_checked(device: &Device) -> Outcome {
    let mut picture = Array2::from_shape_fn((1301, 1999), |(r, c)| (r * 1999 + c) as f32);
    let doubling = Convolution::new(&Array2::from_elem((1, 1), 2.0));
    let run = |picture: &Array2<f32>| {
        let mut found = InMemory::default();
        Strips::new(device).apply_rows(&doubling, picture, DType::F32, &mut found)?;
        found.into_array::<f32>()
    };
    if run(&picture)? != (&picture * 2.0).into_dyn() {
        return Err("a large image came back changed".into());
    }
    for (sample, message) in
        [(f32::NAN, "row 1300, column 1998 is NaN"), (f32::MAX, "overflowed f32")]
    {
        picture[[1300, 1998]] = sample;
        match run(&picture) {
            Err(Error::NotFinite(why)) if why.contains(message) => {}
            other => return Err(format!("{sample} gave {:?}", other.map(drop)).into()),
        }
    }
    picture[[700, 3]] = f32::INFINITY;
    match device.plan::<f32>(Dwt::new("haar".parse()?, 1), picture.dim())?.forward(&picture) {
        Err(Error::NotFinite(why)) if why.contains("row 700, column 3 is inf") => Ok(()),
        other => Err(format!("infinity gave {other:?}").into()),
    }
}

fn of_equal_coefficients_the_first_are_kept(device: &Device) -> Outcome {
    let layout = Layout::new(Contourlet::new([2, 1]), (2, 100, 124))?;
    let (mut random, each) = (fastrand::Rng::with_seed(2), layout.coefficients() / 2);
    let mut bands = Vec::new();
    for band in layout.bands() {
        bands.push(ndarray::ArrayD::from_shape_simple_fn(layout.band_shape(band)?.dims(), || {
            f32::from(random.i8(-4..=4))
        }));
    }
    let plane = |bands: &[ndarray::ArrayD<f32>], number| {
        Vec::from_iter(
            bands
                .iter()
                .flat_map(|band| band.index_axis(ndarray::Axis(0), number))
                .map(|&x| f64::from(x)),
        )
    };
    for count in [0, 1, each / 10, 4096, each / 2, each - 1] {
        let mut coefficients = Coefficients::<f32>::zeros(device, &layout)?;
        layout
            .bands()
            .zip(&bands)
            .try_for_each(|(band, values)| coefficients.set_band(band, values))?;
        coefficients.keep_largest(count)?;
        let found =
            layout.bands().map(|band| coefficients.band(band)).collect::<Result<Vec<_>>>()?;
        for number in 0..2 {
            let mut expected = plane(&bands, number);
            let mut order = Vec::from_iter(0..each);
            order.sort_by(|&a, &b| expected[b].abs().total_cmp(&expected[a].abs()));
            order[count..].iter().for_each(|&at| expected[at] = 0.0);
            compare(format_args!("the {count} largest"), &plane(&found, number), &expected, 0.0)?;
        }
    }
    Ok(())
}

/// `f32` does not hold the numbers of these coefficients.
fn ties_are_cut_exactly_among_many(device: &Device) -> Outcome {
    let (layout, ones) =
        (Layout::new(Dwt::new("haar".parse()?, 1), (5200, 5000))?, Array2::ones((2600, 2500)));
    let (mut coefficients, count) = (Coefficients::<f32>::zeros(device, &layout)?, 25_500_003);
    layout.bands().try_for_each(|band| coefficients.set_band(band, &ones))?;
    coefficients.keep_largest(count)?;
    for (number, band) in layout.bands().enumerate() {
        let kept = count.saturating_sub(number * ones.len());
        if !coefficients.band(band)?.iter().enumerate().all(|(at, &x)| x == f32::from(at < kept)) {
            return Err(format!("band {band} has the wrong ones").into());
        }
    }
    Ok(())
}
