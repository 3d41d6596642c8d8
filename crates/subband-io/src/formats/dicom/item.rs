//! The elements of a data set, or of an item in one of its sequences.

use std::collections::BTreeMap;

use dicom_core::{Tag, VR};
use dicom_dictionary_std::tags;

use crate::formats::units::finite;

#[derive(Clone)]
pub(crate) enum Element {
    /// Numbers are little-endian, and text is in the file's own character set.
    Value(VR, Vec<u8>),
    Sequence(Vec<Item>),
}

#[derive(Clone, Default)]
pub(crate) struct Item(pub BTreeMap<Tag, Element>);

impl Item {
    pub fn has(&self, tag: Tag) -> bool {
        self.0.contains_key(&tag)
    }

    pub fn bytes(&self, tag: Tag) -> Option<&[u8]> {
        if let Element::Value(_, bytes) = self.0.get(&tag)? { Some(bytes) } else { None }
    }

    pub fn items(&self, tag: Tag) -> &[Self] {
        if let Some(Element::Sequence(items)) = self.0.get(&tag) { items } else { &[] }
    }

    pub fn shorts(&self, tag: Tag) -> Option<Vec<u16>> {
        Some(self.bytes(tag)?.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect())
    }

    pub fn short(&self, tag: Tag) -> Option<u16> {
        self.bytes(tag)?.first_chunk().copied().map(u16::from_le_bytes)
    }

    pub fn texts(&self, tag: Tag) -> impl Iterator<Item = &str> {
        let text = self.bytes(tag).map(|bytes| str::from_utf8(bytes).unwrap_or("?"));
        text.into_iter()
            .flat_map(|text| text.split('\\'))
            .map(|value| value.trim_matches([' ', '\0']))
    }

    /// The first of its values, unless that is empty.
    pub fn text(&self, tag: Tag) -> Option<&str> {
        self.texts(tag).next().filter(|first| !first.is_empty())
    }

    /// Its first values, if they are all numbers.
    pub fn numbers<const N: usize>(&self, tag: Tag) -> Option<[f64; N]> {
        self.texts(tag).take(N).map(finite).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Where a frame has the elements of a functional `group`: in its own, in the shared one, or else at the top.
    pub fn of_frame(&self, frame: usize, group: Tag) -> &Self {
        let own = self.items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).get(frame);
        let shared = self.items(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE).first();
        own.into_iter().chain(shared).find_map(|groups| groups.items(group).first()).unwrap_or(self)
    }

    pub fn set_text(&mut self, tag: Tag, vr: VR, text: impl Into<Vec<u8>>) {
        self.0.insert(tag, Element::Value(vr, text.into()));
    }

    pub fn set_short(&mut self, tag: Tag, number: u16) {
        self.0.insert(tag, Element::Value(VR::US, number.to_le_bytes().into()));
    }

    /// Calls `edit` with it, and then with each item that is left within it.
    pub fn edit_all(&mut self, edit: &impl Fn(&mut Self)) {
        edit(self);
        for element in self.0.values_mut() {
            let Element::Sequence(items) = element else { continue };
            items.iter_mut().for_each(|item| item.edit_all(edit));
        }
    }

    /// Its bytes in Explicit VR Little Endian.
    pub fn encoded(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (&tag, element) in &self.0 {
            match element {
                Element::Value(vr, value) => {
                    let text = matches!(
                        vr,
                        VR::AE
                            | VR::AS
                            | VR::CS
                            | VR::DA
                            | VR::DS
                            | VR::DT
                            | VR::IS
                            | VR::LO
                            | VR::LT
                            | VR::PN
                            | VR::SH
                            | VR::ST
                            | VR::TM
                            | VR::UC
                            | VR::UR
                            | VR::UT
                    );
                    bytes.extend(Self::header(tag, *vr, value.len().next_multiple_of(2) as u32));
                    bytes.extend(value);
                    bytes.extend((value.len() % 2 == 1).then_some(if text { b' ' } else { 0 }));
                }
                Element::Sequence(items) => {
                    let item = |item: &Self| {
                        let own = item.encoded();
                        [&[0xFE, 0xFF, 0, 0xE0], &(own.len() as u32).to_le_bytes(), &own[..]]
                            .concat()
                    };
                    let items = Vec::from_iter(items.iter().flat_map(item));
                    bytes.extend(Self::header(tag, VR::SQ, items.len() as u32));
                    bytes.extend(items);
                }
            }
        }
        bytes
    }

    /// What comes before a value of `length` bytes.
    pub fn header(Tag(group, element): Tag, vr: VR, length: u32) -> Vec<u8> {
        let tag = [group.to_le_bytes(), element.to_le_bytes()].concat();
        let long = matches!(
            vr,
            VR::OB
                | VR::OD
                | VR::OF
                | VR::OL
                | VR::OV
                | VR::OW
                | VR::SQ
                | VR::SV
                | VR::UC
                | VR::UN
                | VR::UR
                | VR::UT
                | VR::UV
        );
        match u16::try_from(length) {
            Ok(length) if !long => [&tag[..], &vr.to_bytes(), &length.to_le_bytes()].concat(),
            _ => [
                &tag[..],
                &if long { vr } else { VR::UN }.to_bytes(),
                &[0, 0],
                &length.to_le_bytes(),
            ]
            .concat(),
        }
    }
}
