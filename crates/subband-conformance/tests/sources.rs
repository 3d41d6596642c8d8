//! Every kernel and shader that the suite generates, compiled without a GPU.

use std::collections::BTreeSet;

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ShaderStages, SubgroupOperationSet, ValidationFlags, Validator};
use rayon::prelude::*;
use subband_apps::{DenoiseMethod, Denoiser, Edges, Gabor};
use subband_backend::op::Direction::{Merge, Split};
use subband_backend::{DType, Error, Layout, Operator, Origin, Program, Shape, program_of};
use subband_conformance::{apps, devices, programs};
use subband_transforms::{Contourlet, DirectionalBank, Nsct, NsctDirectional};

fn distinct(dtype: DType, sources: impl Fn(&Program) -> Vec<String>) -> BTreeSet<String> {
    let cases = programs::cases(dtype).into_iter().map(|(_, program)| program);
    cases.chain(apps::programs(dtype)).flat_map(|program| sources(&program)).collect()
}

/// Checks that each file of `folder` with `extension` is among `sources`, by its first line.
fn assert_covers(folder: &str, extension: &str, sources: &BTreeSet<String>) {
    for entry in
        std::fs::read_dir(format!("{}/../../{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let line = text.lines().find(|line| !line.contains("BUFFER")).unwrap();
        let used = sources.iter().any(|source| source.contains(line));
        assert!(used || path.extension().unwrap() != extension, "no case uses {}", path.display());
    }
}

fn kernels(dtype: DType, processors: &[usize], shared_bytes: usize) -> BTreeSet<String> {
    distinct(dtype, |program| {
        let sources = |&count| subband_cuda::sources(program, count, shared_bytes, true).unwrap();
        processors.iter().flat_map(sources).collect()
    })
}

fn half_kernels(shared_bytes: usize) -> BTreeSet<String> {
    let sources = |(_, program)| subband_cuda::sources(&program, 1, shared_bytes, true).unwrap();
    programs::half_cases().into_iter().flat_map(sources).collect()
}

/// `need` is the name of the NVRTC that has this architecture, for `SUBBAND_REQUIRE`.
fn compile_all(sources: &BTreeSet<String>, architecture: u32, need: &str) {
    if let Err(reason @ Error::Unavailable(_)) = subband_cuda::compile("", architecture) {
        return devices::skip(need, reason);
    }
    sources.par_iter().for_each(|source| {
        let binary =
            subband_cuda::compile(source, architecture).unwrap_or_else(|error| panic!("{error}"));
        assert!(binary.starts_with(b"\x7fELF"));
    });
}

#[test]
fn nvrtc_compiles_every_kernel() {
    let mut single = kernels(DType::F32, &[1, 132], 227 << 10);
    single.extend(half_kernels(227 << 10));
    assert_covers("kernels", "cu", &single);
    compile_all(&single, 90, "nvrtc");
    // The test for Pascal has every other kernel in `f64`.
    let mut double = kernels(DType::F64, &[1], 99 << 10);
    double.retain(|source| is_kernel(source, "ladder"));
    assert!(!double.is_empty());
    compile_all(&double, 86, "nvrtc");
}

fn is_kernel(source: &str, name: &str) -> bool {
    source.contains(&format!("#line 1 \"{name}.cu\""))
}

#[test]
fn large_pictures_take_few_passes_where_shared_memory_allows() {
    let pkva = Nsct::default().with_directional(NsctDirectional::Pkva);
    for (layout, fused, plain) in [
        (Layout::new(Nsct::default(), (2047, 2039)), ("ladder", 7), "power"),
        (Layout::new(Nsct::default(), (24, 300, 500)), ("ladder", 7), "power"),
        (Layout::new(pkva, (2048, 2048)), ("ladder", 7), "power"),
        (Layout::new(DirectionalBank::new(4), (8192, 8192)), ("lift_pair", 3), "lift_strip"),
    ] {
        let layout = layout.unwrap();
        let adjoints = [Split, Merge].map(|of| layout.adjoint_program(of, DType::F32));
        let programs = [layout.forward_program(DType::F32), layout.inverse_program(DType::F32)];
        for program in programs.into_iter().chain(adjoints).map(Result::unwrap) {
            let count = |shared_bytes: usize, name: &str| {
                let sources = subband_cuda::sources(&program, 132, shared_bytes, true).unwrap();
                sources.iter().filter(|source| is_kernel(source, name)).count()
            };
            assert_eq!(
                [count(227 << 10, fused.0), count(227 << 10, plain)],
                [fused.1, 0],
                "{layout:?}"
            );
            assert!(count(64 << 10, fused.0) == 0 && count(64 << 10, plain) > 0, "{layout:?}");
            let shaders = subband_wgpu::sources(&program, None).unwrap();
            let count_shaders = |name: &str| {
                let path = format!("{}/../../shaders/{name}.wgsl", env!("CARGO_MANIFEST_DIR"));
                let text = std::fs::read_to_string(path).unwrap();
                shaders
                    .iter()
                    .filter(|shader| shader.contains(text.lines().next().unwrap()))
                    .count()
            };
            if plain == "power" {
                assert_eq!([count_shaders("ladder"), count_shaders(plain)], [13, 0], "{layout:?}");
            }
            assert!(count(99 << 10, fused.0) + count(99 << 10, plain) > 0, "{layout:?}");
        }
    }
}

#[test]
fn fused_levels_keep_the_scratch_within_twice_the_picture() {
    for side in (2048..=8192).step_by(512) {
        let layout = Layout::new(Contourlet::default(), (side, side)).unwrap();
        for program in [layout.forward_program(DType::F32), layout.inverse_program(DType::F32)] {
            let bytes = subband_cuda::scratch_bytes(&program.unwrap(), 132, 227 << 10).unwrap();
            assert!(bytes <= 2 * 4 * side * side, "{bytes} bytes at {side}");
        }
    }
}

#[test]
fn pictures_of_many_sizes_from_the_host_share_their_kernels() {
    let denoiser = |method: DenoiseMethod| {
        let mut denoiser = Denoiser::default();
        denoiser.method = method;
        denoiser.operator(&Origin::default()).unwrap()
    };
    let operators: [&dyn Operator; 7] = [
        &denoiser("collaborative".parse().unwrap()),
        &denoiser("lfad".parse().unwrap()),
        &denoiser("atrous".parse().unwrap()),
        &denoiser("contourlet".parse().unwrap()),
        &denoiser("nsct".parse().unwrap()),
        &Edges::new(),
        &Gabor::new(),
    ];
    let contourlet = |shape| Layout::new(Contourlet::default(), shape).unwrap();
    for job in 0..operators.len() + 2 {
        let (mut random, mut known, mut compiling) =
            (fastrand::Rng::with_seed(1), BTreeSet::new(), 0);
        for _ in 0..50 {
            let shape = Shape::from((random.usize(100..1500), random.usize(100..1500)));
            let program = match job {
                0 => contourlet(shape).forward_program(DType::F32),
                1 => contourlet(shape).inverse_program(DType::F32),
                _ => program_of(operators[job - 2], DType::F32, shape).map(|made| made.0),
            };
            let before = known.len();
            known.extend(subband_cuda::sources(&program.unwrap(), 132, 227 << 10, false).unwrap());
            compiling += usize::from(known.len() > before);
        }
        assert!(compiling <= 5, "{compiling} sizes compile in job {job}");
    }
}

/// Pascal has 48 KiB of shared memory, and takes the kernels' other branches. Only NVRTC 12 compiles for it, so
/// beside NVRTC 13 this also tests the choice between them.
#[test]
fn nvrtc_12_compiles_every_kernel_for_pascal() {
    for (dtype, processors) in [(DType::F32, &[20][..]), (DType::F64, &[1, 20])] {
        compile_all(&kernels(dtype, processors, 48 << 10), 60, "nvrtc12");
    }
    compile_all(&half_kernels(48 << 10), 60, "nvrtc12");
}

#[test]
fn shaders_fit_webgpu_and_translate_to_msl_and_hlsl() {
    for lanes in [None, Some(32)] {
        let shaders =
            distinct(DType::F32, |program| subband_wgpu::sources(program, lanes).unwrap());
        if lanes.is_some() {
            assert_covers("shaders", "wgsl", &shaders);
        }
        shaders.par_iter().for_each(|source| translate(source, lanes.is_some()));
    }
}

fn translate(source: &str, subgroups: bool) {
    let module = naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(
        ValidationFlags::all(),
        if subgroups { Capabilities::SUBGROUP } else { Capabilities::empty() },
    )
    .subgroup_stages(ShaderStages::COMPUTE)
    .subgroup_operations(SubgroupOperationSet::all())
    .validate(&module)
    .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));

    let in_space = |wanted: fn(naga::AddressSpace) -> bool| {
        module.global_variables.iter().map(|(_, v)| v).filter(move |v| wanted(v.space))
    };
    let bytes =
        |variable: &naga::GlobalVariable| module.types[variable.ty].inner.size(module.to_ctx());
    assert!(
        in_space(|space| space == naga::AddressSpace::WorkGroup).map(bytes).sum::<u32>() <= 16384
    );
    assert!(in_space(|space| matches!(space, naga::AddressSpace::Storage { .. })).count() <= 8);
    assert!(module.entry_points[0].workgroup_size.iter().product::<u32>() <= 256);

    let options =
        msl::Options { lang_version: (2, 1), fake_missing_bindings: true, ..Default::default() };
    let (metal, _) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    assert!(metal.contains("kernel void"));

    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_0,
        fake_missing_bindings: true,
        ..Default::default()
    };
    let mut text = String::new();
    hlsl::Writer::new(&mut text, &options, &Default::default())
        .write(&module, &info, None)
        .unwrap();
    assert!(text.contains("[numthreads("));
}
