//! A flag for each limit, on every command.

use clap::{Arg, ArgMatches, value_parser};
use subband::Limit;

pub fn flags() -> impl Iterator<Item = Arg> {
    Limit::ALL.iter().map(|&limit| {
        let what = match limit {
            Limit::Pixels => "pixels in an input, over all its planes",
            Limit::Levels => "levels or scales",
            Limit::Depth => "depth of a directional bank",
            _ => "taps in a kernel",
        };
        Arg::new(name(limit))
            .long(name(limit))
            .value_name("N")
            .value_parser(value_parser!(u64).range(1..=limit.ceiling()))
            .global(true)
            .help_heading("Limits")
            .help(format!("The most {what} [default: {}]", limit.get()))
    })
}

pub fn apply(matches: &ArgMatches) {
    for &limit in Limit::ALL {
        if let Some(&value) = matches.get_one(&name(limit)) {
            limit.set(value).expect("the flag has its range");
        }
    }
}

fn name(limit: Limit) -> String {
    format!("max-{limit}")
}
