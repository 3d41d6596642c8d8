//! A page of the report as it grows: its text, and the plots beside it.

use std::path::PathBuf;

use super::plot::{self, Panel};
use crate::Result;

#[derive(Default)]
pub(crate) struct Page {
    text: String,
    /// Each with its path within the results.
    plots: Vec<(PathBuf, String)>,
    /// The folder of the machine that is being written about.
    pub machine: String,
    /// Whether there are several machines, so that a heading must name its own.
    names_machines: bool,
    /// Each published claim that was tested, and whether it holds.
    pub findings: Vec<(&'static str, bool)>,
}

/// A name from outside, which must stay text.
pub(crate) fn plain(name: &str) -> String {
    name.chars()
        .map(|c| {
            if c.is_alphanumeric() || " .,:-+()/".contains(c) {
                c.into()
            } else {
                format!("&#{};", c as u32)
            }
        })
        .collect()
}

impl Page {
    pub fn new(title: &str, names_machines: bool) -> Self {
        Self { text: format!("# {title}\n"), names_machines, ..Self::default() }
    }

    /// The page as `NAME.md`, and its plots.
    pub fn into_files(mut self, name: &str) -> Vec<(PathBuf, String)> {
        self.plots.push((format!("{name}.md").into(), self.text));
        self.plots
    }

    pub fn heading(&mut self, title: &str) {
        match self.names_machines {
            true => self.say(format!("## {title}, on {}", plain(&self.machine))),
            false => self.say(format!("## {title}")),
        }
    }

    /// Judges a published `claim` by whether it holds, and why. It is `None` without a CUDA device.
    pub fn finding(&mut self, claim: &'static str, test: Option<(bool, String)>) {
        let Some((holds, evidence)) = test else {
            return self.say(format!("With no CUDA device, the claim that {claim} is not tested."));
        };
        let verdict = if holds { "still holds" } else { "does not hold" };
        self.say(format!("**The claim that {claim} {verdict}:** {evidence}."));
        self.findings.push((claim, holds));
    }

    pub fn say(&mut self, paragraph: impl AsRef<str>) {
        self.text += &format!("\n{}\n", paragraph.as_ref());
    }

    /// A table whose first `named` columns are words, and the rest numbers. Nothing, if it has no rows.
    pub fn table(
        &mut self,
        head: &[impl AsRef<str>],
        named: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
        let rule = Vec::from_iter(
            (0..head.len()).map(|column| if column < named { "---" } else { "---:" }.into()),
        );
        let rows = String::from_iter(rows.into_iter().map(|row| line(&row)));
        if !rows.is_empty() {
            self.text += &format!(
                "\n{}{}{rows}",
                line(&Vec::from_iter(head.iter().map(|name| name.as_ref().to_owned()))),
                line(&rule)
            );
        }
    }

    /// Shows an image that an experiment stored.
    pub fn picture(&mut self, file: &str, caption: &str) {
        self.say(format!("{caption}\n\n![{file}]({}/{file})", self.machine));
    }

    pub fn svg(&mut self, name: &str, svg: String) {
        self.say(format!("![{name}]({}/{name}.svg)", self.machine));
        self.plots.push((format!("{}/{name}.svg", self.machine).into(), svg));
    }

    /// Lines with no points are left out, and so are panels with no lines.
    pub fn lines<'a>(
        &mut self,
        name: &str,
        panels: impl IntoIterator<Item = Panel<'a>>,
    ) -> Result<()> {
        let mut panels = Vec::from_iter(panels);
        panels.iter_mut().for_each(|panel| panel.series.retain(|series| !series.1.is_empty()));
        panels.retain(|panel| !panel.series.is_empty());
        if !panels.is_empty() {
            self.svg(name, plot::lines(&panels)?);
        }
        Ok(())
    }
}
