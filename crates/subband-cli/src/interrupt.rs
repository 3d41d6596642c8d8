//! Ctrl-C. Where a file system has no unnamed files, an unfinished output has a hidden name that must not stay.

use subband::io::abandon_unfinished_files;

/// The process still ends by its signal, so that a shell's loop stops too.
#[cfg(unix)]
pub fn clean_up_on_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    let end = |signal| abandon_unfinished_files(|| drop(emulate_default_handler(signal)));
    // This leaves Ctrl-C alone where it is ignored, as in a script's background job.
    let _ = ctrlc::try_set_handler(move || end(SIGINT));
    // A scheduler's or mpirun's signal is caught only once the thread is there to act on it.
    let watch =
        move || Signals::new([SIGTERM]).ok().and_then(|mut all| all.forever().next()).map(end);
    let _ = std::thread::Builder::new().stack_size(1 << 16).spawn(watch);
}

#[cfg(windows)]
pub fn clean_up_on_signals() {
    let _ = ctrlc::set_handler(|| abandon_unfinished_files(|| std::process::exit(130)));
}
