//! Units of length and of time, which each format spells in its own way.

/// Each has OME's spelling first, and its size in metres or seconds.
pub(crate) type Table = &'static [(&'static [&'static str], f64)];

pub(crate) const LENGTHS: Table = &[
    (&["m", "meter", "metre"], 1.0),
    (&["cm"], 1e-2),
    (&["mm"], 1e-3),
    (&["\u{B5}m", "\u{3BC}m", "um", "micron", "microns", "micrometer"], 1e-6),
    (&["nm"], 1e-9),
    (&["\u{C5}", "\u{212B}", "angstrom"], 1e-10),
    (&["pm"], 1e-12),
    (&["in", "inch", "inches"], 0.0254),
];

pub(crate) const TIMES: Table = &[
    (&["h", "hour"], 3600.0),
    (&["min"], 60.0),
    (&["s", "sec", "second", "seconds"], 1.0),
    (&["ms", "msec"], 1e-3),
    (&["\u{B5}s", "\u{3BC}s", "us", "usec"], 1e-6),
];

/// The standard spelling and the size of `unit`.
pub(crate) fn find(table: Table, unit: &str) -> Option<(&'static str, f64)> {
    table.iter().find(|known| known.0.contains(&unit)).map(|known| (known.0[0], known.1))
}

/// `number`, if it can be a distance.
pub(crate) fn positive(number: f64) -> Option<f64> {
    Some(number).filter(|number| number.is_normal() && *number > 0.0)
}

/// The finite number that `text` spells.
pub(crate) fn finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}
