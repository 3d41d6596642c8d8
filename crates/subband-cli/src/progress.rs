//! Lines for the user, and under them a batch's progress bar if there is a terminal.

use std::cell::RefCell;
use std::io::Write;

use indicatif::{ProgressBar, ProgressStyle};

use crate::crew;

thread_local! {
    static BAR: RefCell<Option<ProgressBar>> = const { RefCell::new(None) };
}

/// A line on standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn say(line: impl std::fmt::Display) {
    if !crew::is_muted() {
        // In one piece, so that the lines of several ranks do not mix.
        above_bar(|| drop(std::io::stderr().write_all(format!("{line}\n").as_bytes())));
    }
}

/// A line on standard output.
pub fn answer(line: impl std::fmt::Display) {
    above_bar(|| drop(writeln!(std::io::stdout(), "{line}")));
}

fn above_bar(print: impl FnOnce()) {
    BAR.with_borrow(|bar| match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    });
}

/// Runs `job` on each number below `count`, until it fails.
pub fn over(count: usize, job: impl FnMut(usize) -> subband::Result<()>) -> subband::Result<()> {
    let style = ProgressStyle::with_template("{bar:32} {pos}/{len} files, {eta} left");
    let bar = ProgressBar::new(count as u64).with_style(style.expect("the template is sound"));
    bar.tick();
    BAR.set(Some(bar.clone()));
    let result = bar.wrap_iter(0..count).try_for_each(job);
    bar.finish_and_clear();
    BAR.set(None);
    result
}
