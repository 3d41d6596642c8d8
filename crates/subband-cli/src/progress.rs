//! Lines for the user, and under them a batch's progress bar if there is a terminal.

use std::cell::RefCell;
use std::io::Write;

use indicatif::{ProgressBar, ProgressStyle};

use crate::crew;

thread_local! {
    static BAR: RefCell<Option<ProgressBar>> = const { RefCell::new(None) };
    /// There while [`withholding`] runs.
    static WITHHELD: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Lines that any thread may say later.
pub struct Lines {
    pub text: String,
    bar: Option<ProgressBar>,
}

impl Lines {
    pub fn say(self) {
        // In one piece, so that the lines of several ranks do not mix.
        above(self.bar.as_ref(), || drop(std::io::stderr().write_all(self.text.as_bytes())));
    }
}

/// Runs `job`, and returns what it would have said.
pub fn withholding<R>(job: impl FnOnce() -> R) -> (R, Lines) {
    let outer = WITHHELD.replace(Some(String::new()));
    let result = job();
    let text = WITHHELD.replace(outer).unwrap_or_default();
    (result, Lines { text, bar: BAR.with_borrow(Clone::clone) })
}

/// A line on standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn say(line: impl std::fmt::Display) {
    if crew::is_muted() {
        return;
    }
    let text = format!("{line}\n");
    WITHHELD.with_borrow_mut(|withheld| match withheld {
        Some(withheld) => withheld.push_str(&text),
        None => Lines { text, bar: BAR.with_borrow(Clone::clone) }.say(),
    });
}

/// A line on standard output.
pub fn answer(line: impl std::fmt::Display) {
    BAR.with_borrow(|bar| above(bar.as_ref(), || drop(writeln!(std::io::stdout(), "{line}"))));
}

fn above(bar: Option<&ProgressBar>, print: impl FnOnce()) {
    match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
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
