//! Many jobs at once.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use subband::ndarray::{Array2, ArrayD};
use subband::{Batch, Cpu, Edges, Error, Gabor, InMemory, Job, Result, Session, Summary};

type Outcome = (ArrayD<f32>, Summary);

struct Pictures<'a> {
    job: &'a dyn Job,
    pictures: Vec<Array2<f32>>,
    /// It is called before each job.
    before: &'a (dyn Fn(usize) -> Result<()> + Sync),
    /// The bytes of the plans that are running now, and the most that there were.
    held: [AtomicUsize; 2],
}

impl<'a> Pictures<'a> {
    fn new(job: &'a dyn Job, sides: impl IntoIterator<Item = usize>) -> Self {
        let mut random = fastrand::Rng::with_seed(0);
        let noise = |side| Array2::from_shape_simple_fn((side, 96), || 100.0 * random.f32());
        Self {
            job,
            pictures: sides.into_iter().map(noise).collect(),
            before: &|_| Ok(()),
            held: Default::default(),
        }
    }

    fn run(&self, threads: usize, limit: usize) -> (Result<()>, Vec<Result<Outcome>>) {
        let cpu = Cpu::new().with_threads(threads).open().unwrap();
        let (mut session, mut results) =
            (Session::new().with_device(&cpu).with_memory_limit(limit), Vec::new());
        let ended = session.run_batch(self, &mut |number, result| {
            assert_eq!(number, results.len());
            results.push(result);
        });
        (ended, results)
    }
}

impl Batch for Pictures<'_> {
    type Outcome = Outcome;

    fn count(&self) -> usize {
        self.pictures.len()
    }

    fn bytes(&self, number: usize) -> usize {
        4 * self.pictures[number].len()
    }

    fn compute(&self, session: &mut Session, number: usize) -> Result<Outcome> {
        (self.before)(number)?;
        let mut result = InMemory::default();
        let summary = session.run(self.job, &self.pictures[number], &mut result)?;
        let bytes = session.cached_bytes();
        self.held[1].fetch_max(self.held[0].fetch_add(bytes, SeqCst) + bytes, SeqCst);
        // Others get a chance to hold their plans at the same time.
        std::thread::sleep(std::time::Duration::from_millis(20));
        self.held[0].fetch_sub(bytes, SeqCst);
        Ok((result.into_array()?, summary))
    }
}

#[test]
fn as_many_jobs_as_threads_run_at_once_and_each_lane_plans_once() {
    let (all, edges) = (Barrier::new(4), Edges::new());
    // This would never return if fewer than four ran at once.
    let meet = |number| {
        if number < 4 {
            all.wait();
        }
        Ok(())
    };
    let (ended, results) =
        Pictures { before: &meet, ..Pictures::new(&edges, [64; 16]) }.run(4, 1 << 30);
    let planned = results.iter().filter(|result| result.as_ref().unwrap().1.planned).count();
    assert_eq!((ended, results.len(), planned), (Ok(()), 16, 4));
}

#[test]
fn results_are_the_same_on_any_threads_and_stay_within_the_limit() {
    // The features take far more memory than a batch first assumes, and the tallest image needs strips.
    let (gabor, limit) = (Gabor::new(), 48 << 20);
    let sides = [700, 64, 700, 700, 20_000, 30, 700, 700, 64, 700, 700, 700];
    let run = |threads| {
        let batch = Pictures::new(&gabor, sides);
        let (ended, results) = batch.run(threads, limit);
        assert!(ended.is_ok() && batch.held[1].load(SeqCst) <= limit);
        Vec::from_iter(
            results
                .into_iter()
                .map(|result| result.map(|(array, summary)| (array, summary.strips)).unwrap()),
        )
    };
    let alone = run(1);
    assert!(alone[4].1 > 1 && alone[0].1 == 1);
    assert!(run(3) == alone && run(8) == alone);
}

#[test]
fn a_bad_picture_stops_nothing_and_a_broken_device_stops_all() {
    let edges = Edges::new();
    let mut batch = Pictures::new(&edges, [40; 60]);
    batch.pictures[2][[3, 4]] = f32::INFINITY;
    let (ended, results) = batch.run(3, 1 << 30);
    assert!(ended.is_ok() && results.len() == 60);
    assert!(results.iter().enumerate().all(|(number, result)| result.is_err() == (number == 2)));

    batch.before = &|number| if number >= 5 { Err(Error::Device("lost".into())) } else { Ok(()) };
    let (ended, results) = batch.run(3, 1 << 30);
    assert_eq!((ended, results.len()), (Err(Error::Device("lost".into())), 5));
}
