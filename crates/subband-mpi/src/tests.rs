//! The library inside a program of its own. Messages are cut into small pieces here.

use std::process::Command;

use mpi::topology::Color;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use subband::ndarray::{Array2, Array3};
use subband::{Atrous, Contourlet, Cpu, Dwt, Error, Layout, Plan, Swt, io};

use crate::Cluster;

#[test]
fn on_four_ranks_split_in_two() {
    let (folder, this) = (tempfile::tempdir().unwrap(), std::env::current_exe().unwrap());
    let output = Command::new("mpirun")
        .args(["--allow-run-as-root", "--oversubscribe", "--timeout", "300", "-n", "4"])
        .args(["--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader"])
        .arg(this)
        .args(["--ignored", "--nocapture"])
        .current_dir(folder.path())
        .output()
        .expect("these tests need Open MPI's mpirun");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.matches("1 passed").count() == 4, "{printed}");
}

#[test]
#[ignore = "the test above runs it on each rank"]
fn one_rank() {
    let universe = mpi::initialize().unwrap();
    let part = universe
        .world()
        .split_by_color(Color::with_value((universe.world().rank() == 0).into()))
        .unwrap();
    let mut cluster = Cluster::new(&part);
    // A message of the caller's is in flight throughout.
    if part.rank() == 1 {
        part.process_at_rank(0).send(&77u8);
    }
    transforms_equal_plans(&mut cluster);
    failures_reach_every_rank(&mut cluster, part.rank() + 1 == part.size());
    files_come_back(&mut cluster, part.size());

    let (mut done, mut all) = ([0u8; 9], [0u8; 9]);
    let count = |number: usize| {
        done[number] += 1;
        Ok(())
    };
    cluster.share(9, count).unwrap();
    part.all_reduce_into(&done[..], &mut all[..], mpi::collective::SystemOperation::sum());
    assert_eq!(all, [1; 9]);
    if part.rank() == 0 && part.size() > 1 {
        assert_eq!(part.process_at_rank(1).receive::<u8>().0, 77);
    }
}

fn transforms_equal_plans(cluster: &mut Cluster) {
    let (cpu, mut random) =
        (Cpu::new().with_threads(1).open().unwrap(), fastrand::Rng::with_seed(0));
    for case in 0..40 {
        let shape = (random.usize(1..4), random.usize(1..1500), random.usize(1..20));
        let (wavelet, levels) =
            (["haar", "db3", "bior4.4"][case % 3].parse().unwrap(), random.usize(1..4));
        let layout = match case % 4 {
            0 => Layout::new(
                Dwt::new(wavelet, levels)
                    .with_mode(*random.choice(subband::Extension::ALL).unwrap()),
                shape,
            ),
            1 => Layout::new(Swt::new(wavelet, levels), shape),
            2 => Layout::new(Atrous::new(levels), shape),
            _ => Layout::new(Contourlet::new([levels]), shape),
        };
        let (layout, image) =
            (layout.unwrap(), Array3::from_shape_simple_fn(shape, || random.f64()));
        let found = cluster.forward(&cpu, &layout, cluster.leads().then_some(&*image)).unwrap();
        let back = cluster.inverse(&cpu, &layout, found.as_ref()).unwrap();
        assert_eq!([found.is_some(), back.is_some()], [cluster.leads(); 2]);
        let Some((found, back)) = found.zip(back) else { continue };
        let alone = Plan::new(&cpu, layout.clone()).forward(&image).unwrap();
        let errors =
            layout.bands().flat_map(|band| found.band(band).unwrap() - alone.band(band).unwrap());
        assert!(errors.chain(back - image).all(|error| error.abs() < 1e-7), "{layout:?}");
    }
}

fn failures_reach_every_rank(cluster: &mut Cluster, last: bool) {
    let cpu = Cpu::new().open().unwrap();
    let (layout, mut image) =
        (Layout::new(Atrous::new(1), (300, 4)).unwrap(), Array2::<f32>::zeros((300, 4)));
    image[[299, 1]] = f32::INFINITY;
    let found = cluster.forward(&cpu, &layout, cluster.leads().then_some(&*image));
    assert!(matches!(found, Err(Error::NotFinite(why)) if why.contains("row 299, column 1")));
    let found = cluster.agree(if last { Err(Error::file("x.png", "lost")) } else { Ok(()) });
    assert!(
        matches!(found, Err(Error::File { path, reason: why, .. }) if path.ends_with("x.png") && why.ends_with("lost"))
    );
    let found = cluster
        .share(1000, |number| if number == 2 { Err(Error::Device("gone".into())) } else { Ok(()) });
    assert!(matches!(found, Err(Error::Device(why)) if why.ends_with("gone")));
}

fn files_come_back(cluster: &mut Cluster, ranks: i32) {
    let [input, bands, output] =
        ["in.npy", "bands.npz", "out.npy"].map(|name| format!("{ranks}-{name}"));
    let (cpu, image) =
        (Cpu::new().open().unwrap(), Array2::from_shape_fn((501, 7), |(r, c)| (r * c % 13) as f32));
    let written =
        cluster.leads().then(|| io::write(&input, &image, &Default::default())).transpose();
    cluster.agree(written).unwrap();
    cluster.forward_file::<f64>(&cpu, Atrous::new(2), &input, &bands).unwrap();
    cluster.inverse_file::<f64>(&cpu, &bands, &output).unwrap();
    assert!(
        (io::read_gray::<f32>(&output).unwrap() - image).iter().all(|error| error.abs() < 1e-5)
    );
}
