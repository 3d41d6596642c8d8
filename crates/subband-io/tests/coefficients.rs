//! Coefficient files, as written here, as stored by earlier releases, and as NumPy rewrites them.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use subband_backend::{DType, Device, InMemory};
use subband_io::{Channels, CoefficientFile, SampleType, read, write_coefficients};
use subband_transforms::{Boundary, Contourlet, DirectionalFilter};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

fn cpu() -> Device {
    subband_cpu::Cpu::new().open().unwrap()
}

fn error_against(file: CoefficientFile, picture: &str) -> f64 {
    let restored = file.load::<f64>(&cpu()).unwrap().reconstruct().unwrap().to_ndarray().unwrap();
    (restored - read(fixture(picture)).unwrap().into_array::<f64>().unwrap())
        .fold(0.0, |most, error| error.abs().max(most))
}

#[test]
fn a_file_remembers_the_transform_and_the_picture() {
    let picture = read(fixture("variants/rgb.png")).unwrap();
    let transform = Contourlet::new([3, 0])
        .with_directional(DirectionalFilter::Cdf53)
        .with_boundary(Boundary::Periodic);
    let (origin, folder) = (picture.origin(), tempfile::tempdir().unwrap());
    let coefficients = cpu()
        .plan(transform, (3, 39, 47))
        .unwrap()
        .forward(&picture.into_array::<f32>().unwrap())
        .unwrap();
    let path = folder.path().join("a.npz");
    write_coefficients(&path, &coefficients, &origin).unwrap();

    let file = CoefficientFile::open(&path).unwrap();
    assert_eq!(
        (file.layout(), file.origin(), file.precision()),
        (coefficients.layout(), origin, DType::F32)
    );
    let loaded = file.load::<f32>(&cpu()).unwrap();
    assert!(file.layout().bands().all(|band| loaded.band(band) == coefficients.band(band)));
}

/// These files stay as they are for ever.
#[test]
fn stored_files_of_every_version_open() {
    for (name, picture) in [
        ("v1_contourlet", "rgb.png"),
        ("v1_pyramid", "signed16.tif"),
        ("v1_dfb", "multipage.tif"),
        ("v1_dwt", "rgb.png"),
        ("v1_dwt_own_taps", "gray8.tif"),
        ("v1_swt", "gray8.tif"),
        ("v1_atrous", "gray8.tif"),
        ("v1_resaved_by_numpy", "rgb.png"),
        ("v1_nsct_colour_pages", "small_rgb_pages.npy"),
        ("v1_contourlet.mat", "gray8.tif"),
    ] {
        let name = if name.contains('.') { name.into() } else { format!("{name}.npz") };
        let file = CoefficientFile::open(fixture(&format!("stored/{name}"))).unwrap();
        let error = error_against(file, &format!("variants/{picture}"));
        assert!(error < 2e-3, "{name} is off by {error}");
    }
    let origin = CoefficientFile::open(fixture("stored/v1_dfb.npz")).unwrap().origin();
    assert_eq!((origin.sample_type(), origin.channels()), (SampleType::Uint8, Channels::Stack));
}

#[test]
fn stored_files_of_version_2_have_their_holes_and_their_description() {
    for name in ["stored/v2_holes_on_the_map.npz", "stored/v2_holes_on_the_map.mat"] {
        let (file, picture) = (
            CoefficientFile::open(fixture(name)).unwrap(),
            read(fixture("faults/tiff_nan_nodata.tif")).unwrap(),
        );
        let origin = file.origin();
        assert_eq!(
            (origin.metadata(), origin.holes().unwrap().count()),
            (picture.origin().metadata(), 63)
        );
        for (at, sample) in picture.into_array::<f32>().unwrap().indexed_iter() {
            assert_eq!(origin.holes().unwrap().contains(0, [at[0], at[1]]), sample.is_nan());
        }
        assert!(error_against(file, "faults/tiff_nan_nodata.tif") < 2e-3);
    }
    let origin = CoefficientFile::open(fixture("stored/v1_alpha.npz")).unwrap().origin();
    let alpha = |origin: &subband_io::Origin| {
        let held = InMemory::holding(&*origin.alpha().unwrap().0, &Default::default(), &|_| Ok(()));
        held.unwrap().into_array::<f32>().unwrap()
    };
    assert_eq!(alpha(&origin), alpha(&read(fixture("variants/gray_alpha.png")).unwrap().origin()));
}

/// The toolbox's own bands, which GNU Octave saved with `-v7`.
#[test]
fn bare_cells_take_the_filters_that_are_given() {
    let path = fixture("stored/cells_by_octave.mat");
    assert!(CoefficientFile::open(&path).unwrap().assumption().unwrap().contains("pkva"));
    let file = CoefficientFile::open_with_filters(&path, Some("5-3"), Some("9-7")).unwrap();
    assert_eq!(file.assumption(), None);
    assert!(error_against(file, "variants/thesis_input.npy") < 1e-9);
}

#[test]
fn a_stored_reversible_file_is_lossless() {
    let file = CoefficientFile::open(fixture("stored/v1_reversible.npz")).unwrap();
    assert_eq!(file.precision(), DType::I32);
    let restored = file.load::<i32>(&cpu()).unwrap().reconstruct().unwrap().to_ndarray().unwrap();
    assert_eq!(restored, read(fixture("variants/signed16.tif")).unwrap().into_integers().unwrap());
    let fractions =
        CoefficientFile::open(fixture("stored/v1_dwt.npz")).unwrap().load::<i32>(&cpu());
    assert!(fractions.unwrap_err().to_string().contains("not a 32-bit integer"));
}

/// The error for a stored file after `edit` has changed or dropped its entries.
fn refusal(edit: impl Fn(&str, Vec<u8>) -> Option<Vec<u8>>) -> String {
    let mut source =
        zip::ZipArchive::new(std::fs::File::open(fixture("stored/v1_pyramid.npz")).unwrap())
            .unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut edited = zip::ZipWriter::new(file.as_file());
    for name in ["meta.npy", "s0_d0.npy", "s1_d0.npy", "lowpass.npy"] {
        let mut bytes = Vec::new();
        source.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        if let Some(bytes) = edit(name, bytes) {
            edited.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            edited.write_all(&bytes).unwrap();
        }
    }
    edited.finish().unwrap();
    CoefficientFile::open(file.path())
        .and_then(|file| file.load::<f32>(&cpu()))
        .unwrap_err()
        .to_string()
}

fn replace(mut bytes: Vec<u8>, old: &str, new: &str) -> Option<Vec<u8>> {
    if let Some(at) = bytes.windows(old.len()).position(|window| window == old.as_bytes()) {
        bytes[at..at + new.len()].copy_from_slice(new.as_bytes());
    }
    Some(bytes)
}

#[test]
fn faults_are_named() {
    let poison = |name: &str, mut bytes: Vec<u8>| {
        let end = bytes.len();
        if name == "lowpass.npy" {
            bytes[end - 4..].copy_from_slice(&f32::NAN.to_le_bytes());
        }
        Some(bytes)
    };
    for (message, cause) in [
        (
            refusal(|name, bytes| (name != "s1_d0.npy").then_some(bytes)),
            "the array 's1_d0' is missing",
        ),
        (
            refusal(|_, bytes| replace(bytes, "(20, 24", "(24, 20")),
            "array 's1_d0': its shape is [24, 20], but must be [20, 24]",
        ),
        (refusal(|_, bytes| replace(bytes, "\"version\":1", "\"version\":7")), "format version 7"),
        (refusal(|_, bytes| replace(bytes, "9-7", "9-9")), "unknown pyramid filter '9-9'"),
        (
            refusal(|name, bytes| {
                Some(bytes[..bytes.len() - if name == "s0_d0.npy" { 9 } else { 0 }].to_vec())
            }),
            "array 's0_d0': the file is truncated",
        ),
        (refusal(poison), "array 'lowpass': the sample at row 9, column 11 is NaN"),
    ] {
        assert!(message.contains(cause), "{message}");
    }
}
