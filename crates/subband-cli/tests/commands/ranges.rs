//! Every command, with each setting drawn from its whole documented range.

use subband::io::{self, Origin};
use subband::ndarray::Array2;

use crate::dir::TestDir;

/// A setting is a flag and its values: `A..B` for whole numbers, or a list with `|`.
const CONTOURLET: &str = "--pyramid 9-7|5-3|Burt|pkva --directional pkva|pkva12|pkva8|pkva6|9-7|cd|5-3|haar --boundary periodic|toolbox";
const NSCT: &str = "--pyramid maxflat|pyr|pyrexc --directional dmaxflat7|pkva --tree wedge|toolbox";
const DEPTHS: &str = "--depths 0|1|2|3|4|5|6|0,6|2,0,1|1,1,1,1,1,1";
const WAVELETS: &str = "--wavelet haar|db2|db38|sym2|sym20|coif1|coif17|bior1.3|bior3.1|bior6.8|rbio5.5|cdf5/3|cdf9/7 --scaling standard|half-sum";
const NOISE: &str = "--noise gaussian|speckle|poisson --sigma 0|1e-6|0.3|20|1e6";
const SHRINKING: &str = "--threshold local|bayes|universal|0|3|4,3|1000 --shrink soft|hard";
const GABOR: &str = "--scales 2..16 --orientations 2..32 --window 1..128 --frequencies 0.1,0.5|0.49,0.5|0.05,0.4|0.002,0.01";

const COMMANDS: &[(&str, &[&str])] = &[
    ("contourlet -o a.npz --preview a.png", &[DEPTHS, CONTOURLET]),
    (
        "contourlet -o a.mat --directional 9-7",
        &[DEPTHS, "--method lifting|direct|fft --boundary periodic|toolbox"],
    ),
    ("nsct -o a.npz --preview a.png", &[DEPTHS, NSCT]),
    ("pyramid -o a.npz", &["--scales 1..16 --pyramid 9-7|5-3|Burt|pkva"]),
    (
        "dfb -o a.npz --preview a.png",
        &["--depth 1..6 --directional pkva|pkva8|pkva6|9-7|5-3|haar --boundary periodic|toolbox"],
    ),
    (
        "dwt -o a.npz --preview a.png",
        &[
            WAVELETS,
            "--levels 1..16 --mode zero|constant|symmetric|reflect|periodic|antisymmetric|periodization",
        ],
    ),
    ("dwt -o a.npz", &["--levels 1..16 --mode smooth|antireflect --wavelet haar|db2"]),
    ("dwt -o a.npz --reversible", &["--levels 1..16"]),
    ("swt -o a.npz", &[WAVELETS, "--levels 1..16"]),
    ("swt -o a.npz --mode symmetric", &["--levels 1..5 --wavelet haar|db2|sym8"]),
    ("atrous -o a.npz --preview a.png", &["--levels 1..16"]),
    (
        "convolve -o a.npy --kernel k.txt",
        &[
            "--mode same|full --boundary zero|constant|symmetric|reflect|antisymmetric|periodic --method auto|direct|fft",
        ],
    ),
    ("edges -o a.npy --points a.csv", &["--level 1..16 --low 0|1e-9|5 --high 5|40|1e9"]),
    (
        "denoise -o a.npy",
        &[
            NOISE,
            "--lfad-mode plus|blind --lambda 0.001|0.2|1000 --steps 1..256 --range 0,255|-1e6,1e6|7,8",
        ],
    ),
    (
        "denoise -o a.npy --lfad-mode oracle --clean in.png",
        &["--lambda 0.001|10|1000 --steps 1..256 --noise gaussian|speckle|poisson"],
    ),
    ("denoise -o a.npy --method atrous", &[NOISE, SHRINKING, "--levels 1..16"]),
    (
        "denoise -o a.npy --method contourlet",
        &[NOISE, SHRINKING, DEPTHS, CONTOURLET, "--margin 0|1|32|300"],
    ),
    ("denoise -o a.npy --method nsct --margin 0", &[NOISE, SHRINKING, DEPTHS, NSCT]),
    ("denoise -o a.npy --method nsct --depths 0", &["--margin 0..1024"]),
    (
        "fuse in.png -o a.npy --scores",
        &[
            DEPTHS,
            "--method nsct|swt|contourlet --details activity|max|mean --lowpass mean|activity|max --scale auto|keep|normalise",
        ],
    ),
    (
        "superpixels -o a.npy --preview a.png",
        &["--step 2..256 --compactness 1..100 --iterations 1..1000"],
    ),
    ("superpixels -o a.npy --smooth", &["--count 1..100000"]),
    ("gabor -o a.npy --kernel-size 24", &[GABOR, "--preset fine|fast --rank 1..30"]),
    ("gabor --descriptor a.csv --kernel-size 9", &[GABOR, "--method separable|direct|fft"]),
    (
        "gabor -o a.npy --frequencies 0.2,0.4 --scales 2",
        &["--orientations 2..32 --kernel-size 2..1022"],
    ),
    (
        "segment -o a.npy --preview a.png --kernel-size 8 --scales 2",
        &["--regions 1..20 --orientations 2..32 --window 1..128 --seed 0..9999"],
    ),
];

/// The first two rounds take the ends of every range.
fn value(values: &str, round: usize, random: &mut fastrand::Rng) -> String {
    match values
        .split_once("..")
        .and_then(|(low, high)| low.parse::<usize>().ok().zip(high.parse().ok()))
    {
        Some((low, high)) => {
            [low, high].get(round).copied().unwrap_or_else(|| random.usize(low..=high)).to_string()
        }
        None => random.choice(Vec::from_iter(values.split('|'))).unwrap().into(),
    }
}

#[test]
fn every_documented_setting_gives_a_result() {
    let (dir, mut random) = (TestDir::new(), fastrand::Rng::with_seed(1));
    std::fs::write(dir.path("k.txt"), "1 -2 3\n0 5 1").unwrap();
    for (round, (command, settings)) in
        (0..6).flat_map(|round| COMMANDS.iter().map(move |command| (round, command)))
    {
        let picture =
            Array2::from_shape_simple_fn((random.usize(5..30), random.usize(5..30)), || {
                f32::from(random.u8(..))
            });
        io::write(dir.path("in.png"), &picture, &Origin::default()).unwrap();
        let doubles = round % 2 == 1 && !command.contains("reversible");
        let mut line = format!("{command} in.png{}", if doubles { " --precision f64" } else { "" });
        let words = Vec::from_iter(settings.iter().flat_map(|group| group.split(' ')));
        for [flag, values] in words.as_chunks().0 {
            if round < 2 || random.u8(..4) > 0 {
                line += &format!(" {flag}={}", value(values, round, &mut random));
            }
        }
        let output = dir.command(&line).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stderr);
        // These are the documented limits on padding and on a filter's reach.
        let at_a_limit =
            ["would pad", "would reach past"].iter().any(|limit| printed.contains(limit));
        assert!(
            output.status.success() || at_a_limit,
            "subband {line} on {:?}: {printed}",
            picture.dim()
        );
        if let Some(file) =
            ["a.npz", "a.mat"].iter().find(|file| output.status.success() && line.contains(*file))
        {
            dir.run(0, &format!("reconstruct {file} -o back.npy"));
            let error = (dir.picture("back.npy") - dir.picture("in.png"))
                .abs()
                .fold(0.0, |most: f64, &x| most.max(x));
            assert!(error < 0.5, "subband {line} on {:?} comes back {error} off", picture.dim());
        }
    }
}
