use std::io::Write;
use std::path::Path;

use subband_backend::Result;

use crate::fs::atomic;

/// Writes numbers as CSV, under a line with the names of the columns.
pub fn write_table<const N: usize>(
    path: impl AsRef<Path>,
    columns: [&str; N],
    rows: impl IntoIterator<Item = [f64; N]>,
) -> Result<()> {
    atomic::replace(path.as_ref(), |writer| {
        writeln!(writer, "{}", columns.join(","))?;
        for row in rows {
            writeln!(writer, "{}", row.map(|number| number.to_string()).join(","))?;
        }
        Ok(())
    })
}
