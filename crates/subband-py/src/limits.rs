use std::collections::HashMap;

use pyo3::prelude::*;
use subband::Limit;

use crate::error::Result;

/// Sets those that are given, and returns all by name.
#[pyfunction]
pub fn limits(given: HashMap<String, u64>) -> Result<Vec<(String, u64)>> {
    let named = |&limit: &Limit| {
        let name = format!("max_{limit}");
        given.get(&name).map_or(Ok(()), |&value| limit.set(value))?;
        Ok((name, limit.get()))
    };
    Limit::ALL.iter().map(named).collect()
}
