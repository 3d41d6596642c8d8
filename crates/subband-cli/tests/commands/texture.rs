use subband::io::{self, Origin};
use subband::ndarray::{Array2, s};

use crate::dir::TestDir;

#[test]
fn a_mosaic_is_split_along_its_seams_also_under_a_limit() {
    let dir = TestDir::new();
    let [brick, grass] = ["brick", "grass"].map(TestDir::dataset);
    let region = |(r, c): (usize, usize)| if c < 96 { 0 } else { 1 + r / 96 };
    let mosaic = Array2::from_shape_fn((192, 208), |(r, c)| {
        [grass[[r, c]], brick[[r, c]], brick[[c, r]]][region((r, c))]
    });
    io::write(dir.path("mosaic.npy"), &mosaic, &Origin::default()).unwrap();
    let printed = dir.run(0, "segment mosaic.npy --regions 3 -o labels.png --preview tinted.png");
    assert!(printed.contains("3 labels"), "{printed}");
    assert_eq!(dir.picture("tinted.png").shape(), [3, 192, 208]);

    let (labels, mut shared) = (dir.picture("labels.png"), [[0; 3]; 3]);
    labels
        .indexed_iter()
        .for_each(|(at, &label)| shared[region((at[0], at[1]))][label as usize] += 1);
    let right: usize = shared.iter().filter_map(|row| row.iter().max()).sum();
    assert!(100 * right > 90 * mosaic.len(), "{shared:?}");

    dir.run(0, "segment mosaic.npy --regions 3 --memory-limit 12MiB -o again.npy");
    assert_eq!(dir.picture("again.npy"), labels);
}

#[test]
fn a_grating_answers_in_its_own_plane_and_region() {
    let dir = TestDir::new();
    // 0.1 cycles a pixel down the columns: scale 2 and orientation 3.
    let wave = |r: usize| 100.0 + 50.0 * (0.2 * std::f32::consts::PI * r as f32).cos();
    let picture = Array2::from_shape_fn((90, 160), |(r, c)| if c < 80 { wave(r) } else { 100.0 });
    io::write(dir.path("grating.npy"), &picture, &Origin::default()).unwrap();
    let labels = Array2::from_shape_fn(picture.dim(), |(_, c)| [0, -1, -1, 20_000_000][c / 40]);
    io::write_labels(dir.path("halves.npy"), &labels).unwrap();
    dir.run(0, "gabor grating.npy -o features.npy --descriptor regions.csv --labels halves.npy");

    let features = dir.picture("features.npy");
    assert_eq!(features.shape(), [48, 90, 160]);
    let strongest = features.slice(s![.., 45, 20]).fold(0.0, |most: f64, &x| most.max(x));
    // Half the amplitude, times the scale's gain of 4.
    assert!(features[[30, 45, 20]] == strongest && (strongest - 100.0).abs() < 0.5, "{strongest}");
    let table = std::fs::read_to_string(dir.path("regions.csv")).unwrap();
    let mean = |start: &str| -> f64 {
        let line = table.lines().find_map(|line| line.strip_prefix(start)).unwrap();
        line.split(',').next().unwrap().parse().unwrap()
    };
    assert!(mean("0,0,2,3,") > 90.0 && mean("0,20000000,2,3,") < 0.01, "{table}");
    assert_eq!(table.lines().count(), 1 + 2 * 24, "only labels that a pixel has are listed");
}

#[test]
fn wrong_settings_are_named() {
    let dir = TestDir::new();
    io::write(dir.path("dot.npy"), &Array2::<f32>::zeros((1, 2)), &Origin::default()).unwrap();
    for (status, arguments, cause) in [
        (1, "segment dot.npy --regions 3 -o x.png", "too few pixels for 3 regions"),
        (2, "segment dot.npy --regions 0 -o x.png", "the number of regions"),
        (2, "gabor dot.npy", "--descriptor"),
        (2, "gabor dot.npy --method fft --rank 2 -o x.npy", "has no rank"),
        (2, "gabor dot.npy --frequencies 0.4,0.1 -o x.npy", "must rise"),
        (2, "gabor dot.npy -o x.png", "must end in .npy, .tif, .nii or .nii.gz"),
        (1, "gabor camera.png --labels dot.npy --descriptor x.csv", "the labels are (1, 2)"),
    ] {
        let printed = dir.run(status, arguments);
        assert!(printed.contains(cause), "{printed}");
    }
    assert_eq!(dir.files("."), ["camera.png", "coffee.png", "dot.npy"]);
}
