//! Every speed case at 1024x1024, on the CPU and each GPU, for comparing one change with the last.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::time::Instant;

use bench_harness::cases::FAMILIES;
use bench_harness::workload::{Problem, Workload};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use subband::Selector;

fn transforms(criterion: &mut Criterion) {
    for offer in
        subband::devices().into_iter().filter(|offer| offer.name.is_ok() && !offer.software)
    {
        let device = Selector::new().with_device(offer.id).with_threads(1).open().unwrap().device;
        let mut group = criterion.benchmark_group(offer.id.to_string());
        for family in FAMILIES {
            let problem = Problem::new((family.layout)((1024, 1024)).unwrap()).unwrap();
            let mut workload = Workload::new(&device, &problem).unwrap();
            for &work in family.works {
                group.throughput(Throughput::Bytes(workload.bytes(work) as u64));
                group.bench_function(family.case(work), |bencher| {
                    bencher.iter_custom(|calls| {
                        let start = Instant::now();
                        (0..calls).for_each(|_| workload.call(work).unwrap());
                        device.synchronize().unwrap();
                        start.elapsed()
                    });
                });
            }
        }
    }
}

criterion_group!(benches, transforms);
criterion_main!(benches);
