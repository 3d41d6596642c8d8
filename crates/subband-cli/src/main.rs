//! The `subband` command.

fn main() -> std::process::ExitCode {
    subband_cli::main()
}
