//! Several files in flight.

use std::fs;

use subband::io::{self, Origin};
use subband::ndarray::s;

use crate::dir::TestDir;

#[test]
fn any_number_of_threads_gives_the_same_bytes_and_the_same_lines() {
    let (dir, camera) = (TestDir::new(), TestDir::dataset("camera"));
    fs::create_dir(dir.path("in")).unwrap();
    for n in 0..14 {
        let name = format!("in/{n:02}.{}", ["png", "tif", "npy"][n % 3]);
        let part = camera.slice(s![..40 + 67 * (n % 8), 9 * n..9 * n + 300]);
        io::write(dir.path(&name), &part, &Origin::default()).unwrap();
    }
    fs::write(dir.path("in/05.npy"), b"no image").unwrap();
    for job in ["contourlet", "denoise --method atrous", "nsct --memory-limit 40MiB", "superpixels"]
    {
        let run = |threads: usize| {
            let printed = dir.run(1, &format!("{job} in -o out --device cpu --threads {threads}"));
            // Only the threads that each file had may differ.
            let lines = Vec::from_iter(
                printed.lines().map(|line| line.split(" on cpu").next().unwrap().to_owned()),
            );
            let read = |name: String| fs::read(dir.path(&format!("out/{name}"))).unwrap();
            let files = Vec::from_iter(dir.files("out").into_iter().map(read));
            fs::remove_dir_all(dir.path("out")).unwrap();
            (lines, files)
        };
        let (lines, files) = run(1);
        assert!(
            lines[5].starts_with("error: in/05.npy") && lines[13].starts_with("in/13.tif"),
            "{lines:?}"
        );
        assert_eq!((files.len(), lines[14].as_str()), (13, "error: 1 of 14 files failed"));
        for threads in [2, 7] {
            let (own_lines, own_files) = run(threads);
            assert_eq!(own_lines, lines);
            assert!(own_files == files, "{job} differs on {threads} threads");
        }
    }
}
