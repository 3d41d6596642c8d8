//! Every stored file, cut short or with bytes changed. Each must give finite samples and holes, or an error that names it.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use subband_backend::{Limit, Result};
use subband_io::{CoefficientFile, read};

/// The readers turn a panic into an error, so only the hook can tell.
static PANICS: AtomicUsize = AtomicUsize::new(0);

fn damaged(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    if random.u8(..8) == 0 {
        bytes.truncate(random.usize(..bytes.len()));
        return bytes;
    }
    for _ in 0..random.usize(1..4) {
        // Headers are at either end.
        let within = bytes.len().min([40, 300, 700, usize::MAX][random.usize(..4)]);
        let at = random.usize(..within);
        let at = if random.u8(..4) == 0 { bytes.len() - 1 - at } else { at };
        bytes[at] =
            [0, 1, 255, random.u8(..), bytes[at] ^ (1 << random.u8(..8))][random.usize(..5)];
    }
    bytes
}

fn each_damaged(folder: &str, is_finite: impl Fn(&Path) -> Result<bool>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    let work = tempfile::tempdir().unwrap();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let Some(bytes) = std::fs::read(&path).ok().filter(|bytes| !bytes.is_empty()) else {
            continue;
        };
        if path.to_string_lossy().ends_with(".right.npy") {
            continue;
        }
        let copy = work.path().join(path.file_name().unwrap());
        for seed in 0..300 {
            std::fs::write(&copy, damaged(&bytes, &mut fastrand::Rng::with_seed(seed))).unwrap();
            let sound = is_finite(&copy)
                .unwrap_or_else(|error| error.to_string().starts_with(copy.to_str().unwrap()));
            assert!(
                sound && PANICS.load(Ordering::Relaxed) == 0,
                "{} with seed {seed}",
                path.display()
            );
        }
    }
}

#[test]
fn no_reader_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let own = panic.location().is_some_and(|place| place.file().starts_with("crates"));
        PANICS.fetch_add(own.into(), Ordering::Relaxed);
        report(panic);
    }));
    // A header that claims more would only be slow.
    Limit::Pixels.set(1 << 20).unwrap();
    for folder in ["variants", "faults"] {
        each_damaged(folder, |path| {
            let picture = read(path)?;
            let (origin, array) = (picture.origin(), picture.into_array::<f64>()?);
            // Whatever a damaged header says must also be written without a panic.
            for name in ["tif", "nii", "dcm"].into_iter().filter(|_| array.len() < 1 << 12) {
                let file = subband_io::create(path.with_extension(name))?;
                let _ = file.uncommitted().store(&array, &origin);
            }
            Ok(array.iter().all(|&sample| sample.is_finite() || origin.hole_test()(sample)))
        });
    }
    let cpu = subband_cpu::Cpu::new().open().unwrap();
    each_damaged("stored", |path| {
        let coefficients = CoefficientFile::open(path)?.load::<f64>(&cpu)?;
        let finite =
            |band| coefficients.band(band).unwrap().iter().all(|sample| sample.is_finite());
        Ok(coefficients.layout().bands().all(finite))
    });
}

/// A progressive JPEG of 8x8 whose header claims 30000x30000.
#[test]
fn a_jpeg_that_is_too_short_for_its_size_is_refused_before_decoding() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faults/progressive_30000.jpg");
    assert!(read(path).unwrap_err().to_string().contains("285 bytes cannot hold"));
}
