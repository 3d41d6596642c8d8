//! Shell completions and manual pages, which come from the commands' own definition.

use std::any::TypeId;
use std::path::Path;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;
use subband::{DType, DeviceId, Extension, Threshold, Wavelet, io};

use crate::args::OutputType;
use crate::report::{self, Failure};

fn names(all: &[impl ToString]) -> Vec<String> {
    all.iter().map(ToString::to_string).collect()
}

/// The names that an option takes. The library parses them, with their aliases, so clap does not know them.
fn choices(option: &Arg) -> Option<Vec<String>> {
    macro_rules! named {
        ($($kind:ident),+) => {
            [$((TypeId::of::<subband::$kind>(), names(subband::$kind::ALL))),+]
        };
    }
    let named = named!(
        Boundary,
        CollaborativePreset,
        ContourletMethod,
        ConvolutionMethod,
        ConvolutionMode,
        DirectionalFilter,
        FusionMethod,
        FusionRule,
        FusionScale,
        GaborMethod,
        GaborPreset,
        Noise,
        NsctDirectional,
        NsctPyramid,
        NsctTree,
        PixelFormat,
        PyramidFilter,
        Scaling,
        Shrink
    );
    // Each command takes only the border rules that its help lists.
    let (help, mut rules) = (option.get_help()?.to_string(), names(Extension::ALL));
    rules.retain(|rule| help.split([' ', ',']).any(|word| word == rule));
    let others = [
        (TypeId::of::<Extension>(), rules),
        (TypeId::of::<Wavelet>(), Wavelet::names()),
        (
            TypeId::of::<Threshold>(),
            names(&[Threshold::Local, Threshold::Bayes, Threshold::Universal]),
        ),
        (TypeId::of::<DType>(), names(&[DType::F32, DType::F64])),
        (TypeId::of::<DeviceId>(), names(&["auto", "cpu", "cuda", "wgpu"])),
        (TypeId::of::<OutputType>(), [names(&io::WRITTEN_TYPES), names(&["input"])].concat()),
    ];
    let mut all = named.into_iter().chain(others);
    all.find(|(kind, _)| option.get_value_parser().type_id() == *kind).map(|(_, names)| names)
}

fn with_choices(command: Command) -> Command {
    let listed = |option: Arg| match choices(&option) {
        Some(names) => option.value_parser(PossibleValuesParser::new(names)),
        None => option,
    };
    command.mut_args(listed).mut_subcommands(with_choices)
}

pub fn completions(parser: Command, shell: Shell) -> Result<(), Failure> {
    let (name, mut script) = (parser.get_name().to_owned(), Vec::new());
    let mut parser = with_choices(parser);
    clap_complete::generate(shell, &mut parser, name, &mut script);
    report::print(String::from_utf8_lossy(&script).trim_end())
}

pub fn manual(parser: Command, folder: &Path) -> Result<(), Failure> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(parser, folder))
        .map_err(|error| Failure::Job(format!("{}: {error}", folder.display())))
}

#[cfg(test)]
mod tests {
    use clap::{Arg, Command};

    use super::choices;
    use crate::commands::parser;

    #[test]
    fn every_option_that_takes_a_name_is_completed() {
        let mut named = 0;
        for option in parser().get_subcommands().flat_map(Command::get_arguments) {
            let alone = Arg::new("value").value_parser(option.get_value_parser().clone());
            let parsed = Command::new("probe").arg(alone).try_get_matches_from(["probe", "?"]);
            if parsed.is_err_and(|error| error.to_string().contains("choose from")) {
                assert!(choices(option).is_some(), "{} has no choices", option.get_id());
                named += 1;
            }
        }
        assert!(named > 20, "only {named} options take names");
    }
}
