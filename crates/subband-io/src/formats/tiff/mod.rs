//! What GDAL, ImageJ, OME and tifffile say about an image in a TIFF's tags. Each module reads and writes one of them.

pub(crate) mod geo;
pub(crate) mod imagej;
pub(crate) mod ome;
pub(crate) mod shaped;

use std::collections::BTreeMap;

pub(crate) const DESCRIPTION: u16 = 270;
pub(crate) const RESOLUTIONS: [u16; 2] = [282, 283];
pub(crate) const RESOLUTION_UNIT: u16 = 296;
pub(crate) const COLOUR_MAP: u16 = 320;
pub(crate) const ICC_PROFILE: u16 = 34675;

/// A tag's value. One that was read is `Bytes` or `Doubles`.
#[derive(Clone)]
pub(crate) enum Field {
    /// Text without its closing zero.
    Ascii(Vec<u8>),
    Bytes(Vec<u8>),
    Undefined(Vec<u8>),
    Shorts(Vec<u16>),
    Longs(Vec<u32>),
    Rational(f64),
    Doubles(Vec<f64>),
}

/// The tags of one directory, by their numbers.
#[derive(Clone, Default)]
pub(crate) struct Fields {
    pub all: BTreeMap<u16, Field>,
    pub big_endian: bool,
}

impl Fields {
    pub fn set(&mut self, tag: u16, field: Field) {
        self.all.insert(tag, field);
    }

    pub fn bytes(&self, tag: u16) -> &[u8] {
        if let Some(Field::Bytes(bytes)) = self.all.get(&tag) { bytes } else { &[] }
    }

    pub fn numbers(&self, tag: u16) -> &[f64] {
        if let Some(Field::Doubles(numbers)) = self.all.get(&tag) { numbers } else { &[] }
    }

    /// Its bytes up to the first zero.
    pub fn ascii(&self, tag: u16) -> &[u8] {
        self.bytes(tag).split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// Text that is no UTF-8 is taken as Latin-1, in which older programs write µm.
    pub fn text(&self, tag: u16) -> String {
        let bytes = self.ascii(tag);
        str::from_utf8(bytes)
            .map_or_else(|_| bytes.iter().copied().map(char::from).collect(), Into::into)
    }
}

/// `text` for an element or an attribute of XML, which has no way to hold most control characters.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '"' => "&quot;".into(),
        '\t' | '\n' | '\r' => format!("&#{};", u32::from(letter)),
        '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => " ".into(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

/// The parser recurses, so a document that is nested deeper than any of ours would overflow the stack.
fn xml(text: &str) -> Result<roxmltree::Document<'_>, String> {
    let mut depth = 0usize;
    for tag in text.split('<').skip(1) {
        let closed = tag.split_once('>').is_some_and(|(own, _)| {
            own.ends_with('/') && own.matches(['"', '\'']).count() % 2 == 0
        });
        depth = match tag.as_bytes().first() {
            Some(b'/') => depth.saturating_sub(1),
            Some(b'?' | b'!') => depth,
            _ => depth + usize::from(!closed),
        };
        if depth > 100 {
            return Err("it is nested too deeply".into());
        }
    }
    roxmltree::Document::parse(text.trim()).map_err(|error| error.to_string())
}
