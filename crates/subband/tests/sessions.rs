//! What a session keeps, reports and leaves behind. Its results are tested in `python/tests/test_front_ends.py`.
#![cfg(feature = "io")]

use std::sync::{Arc, Mutex};

use subband::ndarray::Array2;
use subband::{
    Atrous, Coefficients, Contourlet, Cpu, DType, Denoiser, Edges, Error, Forward, InMemory,
    Inverse, Job, Layout, Phase, Plan, Session, io,
};

fn session() -> Session {
    Session::new().with_device(&Cpu::new().open().unwrap())
}

fn noise(rows: usize, cols: usize) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(rows as u64);
    Array2::from_shape_simple_fn((rows, cols), || 100.0 * random.f32())
}

#[test]
fn like_pictures_are_planned_once() {
    let jobs: [&dyn Job; 3] =
        [&Denoiser::default(), &Edges::new(), &Forward(Contourlet::default())];
    let mut session = session();
    for round in 0..3 {
        let picture = noise(64, 48) * (round + 1) as f32;
        for job in jobs {
            let summary = session.run(job, &picture, &mut InMemory::default()).unwrap();
            assert_eq!(summary.planned, round == 0);
        }
    }
}

#[test]
fn kept_plans_are_bounded_in_bytes() {
    let mut one_plan = 0;
    for (mut session, bound) in [(session(), 256 << 20), (session().with_memory_limit(90 << 20), 0)]
    {
        for rows in 1000..1008 {
            let mut bands = InMemory::default();
            session.run(&Edges::new(), &Array2::<f32>::zeros((rows, 4000)), &mut bands).unwrap();
            one_plan = if rows == 1000 { session.cached_bytes() } else { one_plan };
            assert!(session.cached_bytes() <= bound + one_plan / 50 * 51);
        }
        assert!(8 * one_plan > bound, "{one_plan} bytes are too few to show anything");
    }
}

#[test]
fn progress_rises_to_the_end() {
    let shares = Arc::new(Mutex::new(Vec::new()));
    let seen = shares.clone();
    let mut session = session().with_memory_limit(2 << 20).with_progress(move |progress| {
        seen.lock().unwrap().extend((progress.phase == Phase::Computing).then_some(progress.done));
    });
    session.run(&Denoiser::default(), &noise(3000, 40), &mut InMemory::default()).unwrap();
    let shares = shares.lock().unwrap();
    assert!(shares.len() > 20 && shares[0] < 0.1 && shares.last() == Some(&1.0));
    assert!(shares.windows(2).all(|pair| pair[0] <= pair[1] + 1e-9), "{shares:?}");
}

#[test]
fn a_cancelled_or_failed_job_leaves_the_old_file_and_a_usable_session() {
    let folder = tempfile::tempdir().unwrap();
    let jobs: [(&dyn Job, _); 3] = [
        (&Denoiser::default(), "a.tif"),
        (&Edges::new(), "a.npy"),
        (&Forward(Atrous::new(2)), "a.npz"),
    ];
    for (job, name) in jobs {
        let (path, mut picture) = (folder.path().join(name), noise(6000, 40));
        std::fs::write(&path, "old").unwrap();
        let session = session().with_memory_limit(1 << 20);
        let cancellation = Mutex::new(Some(session.cancellation()));
        let mut session = session.with_progress(move |progress| {
            if progress.done > 0.5
                && let Some(once) = cancellation.lock().unwrap().take()
            {
                once.cancel();
            }
        });
        let mut run = |picture: &Array2<f32>| session.run(job, picture, &mut io::create(&path)?);
        assert!(matches!(run(&picture), Err(Error::Cancelled)), "{name}");
        picture[[5990, 3]] = f32::INFINITY;
        assert!(run(&picture).unwrap_err().to_string().contains("row 5990, column 3"));
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        picture[[5990, 3]] = 0.0;
        assert!(run(&picture).unwrap().strips > 1);
        assert!(path.metadata().unwrap().len() > 4 * 6000 * 40);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn values_whose_squares_leave_f32_are_denoised_like_ordinary_ones() {
    let denoise = |scale: f32| {
        let mut clean = InMemory::default();
        let summary = session().run(&Denoiser::default(), &(noise(40, 50) * scale), &mut clean);
        let dtype = summary.unwrap().place.unwrap().1;
        let clean = match dtype {
            DType::F32 => clean.into_array::<f32>().unwrap().mapv(f64::from),
            _ => clean.into_array::<f64>().unwrap(),
        };
        (dtype, clean / f64::from(scale))
    };
    let (DType::F32, ordinary) = denoise(1.0) else { panic!("f32 holds it") };
    for scale in [2f32.powi(-90), 2f32.powi(90)] {
        let (dtype, found) = denoise(scale);
        assert_eq!(dtype, DType::F64);
        assert!((found - &ordinary).iter().all(|error| error.abs() < 0.01));
    }
}

#[test]
fn coefficients_keep_their_pictures_holes_until_they_are_overwritten() {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), Cpu::new().open().unwrap());
    let (whole, path) = (noise(40, 50), folder.path().join("bands.npz"));
    let holed = whole.mapv(|sample| if sample < 10.0 { f32::NAN } else { sample });
    let layout = Layout::new(Atrous::new(2), (40, 50)).unwrap();
    let assert_gives = |bands: &Coefficients<f32>, picture: &Array2<f32>| {
        let mut back = InMemory::default();
        session().run(&Inverse::new(), bands, &mut back).unwrap();
        let back = back.into_array::<f32>().unwrap();
        let same = |(a, b): (&f32, &f32)| (a - b).abs() < 1e-3 || a.is_nan() && b.is_nan();
        assert!(back.iter().zip(picture).all(same));
    };
    let mut bands = Coefficients::zeros(&cpu, &layout).unwrap();
    session().run(&layout, &holed, &mut bands).unwrap();
    assert_gives(&bands, &holed);
    io::write_coefficients(&path, &bands, &Default::default()).unwrap();
    assert_gives(&io::CoefficientFile::open(&path).unwrap().load(&cpu).unwrap(), &holed);
    Plan::new(&cpu, layout).forward_into(&whole, &mut bands).unwrap();
    assert_gives(&bands, &whole);
}
