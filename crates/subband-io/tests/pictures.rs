//! One image saved in many ways by other programs, and images written here and read back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ndarray::{Array, ArrayD, array};
use serde::Deserialize;
use subband_backend::{Rows, Source};
use subband_io::{Channels, Origin, SampleType, open, read, read_gray, write};

fn variants() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/variants")
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Expected {
    Picture { key: String, tolerance: f64 },
    Refusal { error: String },
}

#[test]
fn every_encoding_gives_the_picture_or_names_its_fault() {
    let table: BTreeMap<String, Expected> =
        serde_json::from_str(include_str!("variants/expected.json")).unwrap();
    for (name, expected) in table {
        match (read(variants().join(&name)), expected) {
            (Ok(picture), Expected::Picture { key, tolerance }) => {
                let right = read(variants().join(format!("expected/{key}.npy"))).unwrap();
                assert_eq!(
                    (picture.shape(), picture.origin().channels()),
                    (right.shape(), right.origin().channels()),
                    "{name}"
                );
                assert_eq!(picture.origin().sample_type(), right.origin().sample_type(), "{name}");
                let error = (picture.into_array::<f64>().unwrap()
                    - right.into_array::<f64>().unwrap())
                .fold(0.0, |most, e| e.abs().max(most));
                assert!(error <= tolerance, "{name} is off by {error}");
            }
            (Err(found), Expected::Refusal { error }) => {
                let message = found.to_string();
                let cause = message.rsplit_once(&name).expect("the message names the file").1;
                assert!(error.split(" or ").any(|words| cause.contains(words)), "{message}");
            }
            (other, _) => panic!("{name}: {:?}", other.map(|picture| picture.origin())),
        }
    }
}

/// The rows come from the last to the first, three at a time, so that no reader can count on their order.
#[test]
fn rows_are_those_of_the_whole_picture() {
    let by_rows = |path: &Path, gray: bool| -> subband_backend::Result<Vec<f64>> {
        let file = if gray { open(path)?.into_gray() } else { open(path)? };
        let (rows, cols) = (file.shape().rows(), file.shape().cols());
        let mut samples = vec![0.0; file.shape().samples()];
        for (plane, samples) in samples.chunks_mut(rows * cols).enumerate().rev() {
            for (number, piece) in samples.chunks_mut(3 * cols).enumerate().rev() {
                let rows = Rows::new(None, plane, 3 * number..rows.min(3 * number + 3));
                file.read(&rows, piece.into())?;
            }
        }
        Ok(samples)
    };
    let table: BTreeMap<String, Expected> =
        serde_json::from_str(include_str!("variants/expected.json")).unwrap();
    for (name, gray) in table.keys().flat_map(|name| [(name, false), (name, true)]) {
        let path = variants().join(name);
        let whole = read(&path).map(|picture| if gray { picture.into_gray() } else { picture });
        match (whole, by_rows(&path, gray)) {
            (Ok(whole), Ok(found)) => {
                let whole = whole.into_array::<f64>().unwrap();
                assert!(
                    whole.iter().map(|x| x.to_bits()).eq(found.iter().map(|x| x.to_bits())),
                    "{name}"
                );
            }
            (Err(_), Err(_)) => {}
            (whole, found) => panic!("{name}: {:?}, but {:?}", whole.err(), found.err()),
        }
    }
}

/// Anchors the expected arrays, which the test above reads with the reader under test.
#[test]
fn arrays_lie_the_right_way_up() {
    let signed = read_gray::<f32>(variants().join("expected/signed16.npy")).unwrap();
    assert_eq!((signed.dim(), signed[[0, 0]], signed[[0, 46]]), ((39, 47), -1024.0, 3071.0));
}

#[test]
fn gray_is_bt601_and_a_stack_is_not_one_picture() {
    let rgb = read(variants().join("rgb.png")).unwrap().into_array::<f64>().unwrap();
    let gray = read_gray::<f64>(variants().join("rgb.png")).unwrap();
    let luma = 0.299 * rgb[[0, 20, 9]] + 0.587 * rgb[[1, 20, 9]] + 0.114 * rgb[[2, 20, 9]];
    assert!((gray[[20, 9]] - luma).abs() < 1e-4);
    assert!(
        read_gray::<f32>(variants().join("multipage.tif"))
            .unwrap_err()
            .to_string()
            .contains("3 pages")
    );
}

#[test]
fn each_colour_page_turns_gray_by_itself() {
    let pages = read(variants().join("rgb_pages.tif")).unwrap();
    let (rgb, gray) = (
        pages.clone().into_array::<f64>().unwrap(),
        pages.into_gray().into_array::<f64>().unwrap(),
    );
    assert_eq!((rgb.shape(), gray.shape()), (&[6, 39, 47][..], &[2, 39, 47][..]));
    for (at, found) in gray.indexed_iter() {
        let [red, green, blue] = [0, 1, 2].map(|colour| rgb[[3 * at[0] + colour, at[1], at[2]]]);
        assert!((found - (0.299 * red + 0.587 * green + 0.114 * blue)).abs() < 1e-4);
    }
}

#[test]
fn exact_formats_keep_every_value() {
    let folder = tempfile::tempdir().unwrap();
    for (dims, channels) in [
        (&[5, 4][..], Channels::Gray),
        (&[3, 5, 4], Channels::Rgb),
        (&[2, 5, 4], Channels::Stack),
        (&[6, 5, 4], Channels::RgbStack),
    ] {
        let count = dims.iter().product();
        let samples = Array::from_iter((0..count).map(|n: usize| (n as f64).sin() * 1e3))
            .into_shape_with_order(dims)
            .unwrap();
        for name in ["a.npy", "a.TIF", "a.ome.tif"] {
            let (path, origin) =
                (folder.path().join(name), Origin::new(SampleType::Uint16, channels));
            write(&path, &samples, &origin).unwrap();
            assert_eq!(read(&path).unwrap().origin().channels(), channels);
            assert_eq!(read(&path).unwrap().into_array::<f64>().unwrap(), samples);
            write(&path, &samples.mapv(|x| x as f32), &origin).unwrap();
            assert_eq!(
                read(&path).unwrap().into_array::<f32>().unwrap(),
                samples.mapv(|x| x as f32)
            );
        }
    }
}

#[test]
fn png_rounds_clips_or_rescales() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    let stored = |origin: Origin| {
        let written = write(&path, &array![[-100.0, 0.4, 0.6, 300.0]], &origin).unwrap();
        (written.rescaled, read_gray::<f32>(&path).unwrap().into_raw_vec_and_offset().0)
    };
    let like = |sample_type| Origin::new(sample_type, Channels::Gray);
    assert_eq!(stored(like(SampleType::Uint8)), (None, vec![0.0, 0.0, 1.0, 255.0]));
    assert_eq!(stored(like(SampleType::Uint16)), (None, vec![0.0, 0.0, 1.0, 300.0]));
    assert_eq!(
        stored(like(SampleType::Int16)),
        (Some([-100.0, 300.0]), vec![0.0, 16449.0, 16482.0, 65535.0])
    );
    assert_eq!(
        stored(Origin::default().with_range(0.0, 1.0).unwrap()),
        (Some([0.0, 1.0]), vec![0.0, 102.0, 153.0, 255.0])
    );
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    std::fs::write(&path, "old").unwrap();
    for (array, cause) in [
        (ArrayD::from_elem(&[2, 2][..], f32::INFINITY), "not finite"),
        (ArrayD::zeros(&[2, 2, 2][..]), "stack"),
        (ArrayD::zeros(&[0, 2][..]), "empty"),
    ] {
        assert!(write(&path, &array, &Origin::default()).unwrap_err().to_string().contains(cause));
    }
    assert_eq!(
        (std::fs::read(&path).unwrap(), folder.path().read_dir().unwrap().count()),
        (b"old".to_vec(), 1)
    );
}
