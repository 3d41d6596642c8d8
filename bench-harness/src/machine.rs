//! The hardware that a result comes from.

use std::collections::BTreeMap;

use subband::DeviceId;

/// Each backend's first device, and why the other backends have none.
pub(crate) fn at_hand() -> (Vec<DeviceId>, Vec<(String, String)>) {
    let (mut ids, mut missing) = (Vec::<DeviceId>::new(), Vec::new());
    for offer in subband::devices() {
        match offer.name {
            Err(reason) => missing.push((offer.id.backend().to_owned(), reason.to_string())),
            Ok(_) if offer.software => {
                missing.push((offer.id.backend().into(), "it has only a software adapter".into()))
            }
            Ok(_) => ids.push(offer.id),
        }
    }
    ids.dedup_by_key(|id| id.backend());
    missing.retain(|(backend, _)| ids.iter().all(|id| id.backend() != backend));
    (ids, missing)
}

/// The processor, each GPU and the system, by kind.
pub(crate) fn describe() -> BTreeMap<String, String> {
    let mut hardware = BTreeMap::new();
    let found = subband::devices()
        .into_iter()
        .filter_map(|offer| Some((offer.id.to_string(), offer.name.ok()?)));
    hardware.extend(found);
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        info.lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(key, _)| key.trim() == name)
            .map(|(_, value)| value.trim())
    };
    if let Some(name) = field("model name") {
        let model = field("cpu family")
            .zip(field("model"))
            .map(|(family, model)| format!(" (family {family}, model {model})"));
        hardware.insert("processor".into(), format!("{name}{}", model.unwrap_or_default()));
    }
    let driver = std::fs::read_to_string("/proc/driver/nvidia/version").unwrap_or_default();
    if let Some(version) = driver
        .split_whitespace()
        .find(|word| word.contains('.') && word.starts_with(|c: char| c.is_ascii_digit()))
    {
        hardware.insert("nvidia driver".into(), version.into());
    }
    hardware
        .insert("system".into(), format!("{} {}", std::env::consts::OS, std::env::consts::ARCH));
    hardware
}

/// A folder name from the first CUDA GPU, or else the processor.
pub(crate) fn name(hardware: &BTreeMap<String, String>) -> String {
    let name = ["cuda:0", "processor", "system"]
        .iter()
        .find_map(|key| hardware.get(*key))
        .map_or("unknown", String::as_str);
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| word.len() > 1 || word.parse::<u8>().is_ok());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}
