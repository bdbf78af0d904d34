//! A section of attributes that is being edited. Records that are not edited keep their bytes.

use alloc::vec::Vec;

use elf_sections::edit::Editor;
use gpubin_bytes::Input;

use super::PatchError;
use crate::{Attribute, AttributeCode, Data, Error, Value, attribute};

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Record(Vec<u8>);

impl Record {
    pub(super) fn flag(code: AttributeCode) -> Self {
        Self([1, code.0, 0, 0].into())
    }

    pub(super) fn byte(code: AttributeCode, value: u8) -> Self {
        Self([2, code.0, value, 0].into())
    }

    pub(super) fn half(code: AttributeCode, value: u16) -> Self {
        Self([[3, code.0], value.to_le_bytes()].concat())
    }

    pub(super) fn words(code: AttributeCode, words: &[u32]) -> Result<Self, PatchError> {
        let size = u16::try_from(size_of_val(words)).or(Err(PatchError::TooManyOffsets(code)))?;
        let payload = words.iter().flat_map(|word| word.to_le_bytes());
        Ok(Self([4, code.0].into_iter().chain(size.to_le_bytes()).chain(payload).collect()))
    }

    pub(super) fn code(&self) -> AttributeCode {
        AttributeCode(self.0[1])
    }

    pub(super) fn attribute(&self) -> Attribute<'_> {
        let read = attribute::attributes(Ok(Input::new(&self.0))).flatten().next();
        read.expect("a record was read or made whole")
    }

    pub(super) fn value(&self) -> Value<'_> {
        self.attribute().value()
    }

    /// The whole words of its payload.
    pub(super) fn payload(&self) -> Vec<u32> {
        let Data::Bytes(bytes) = self.attribute().data else { return Vec::new() };
        bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
    }
}

pub(super) struct Records {
    section: u32,
    pub(super) list: Vec<Record>,
}

impl Records {
    pub(super) fn read(editor: &Editor<'_>, section: u32) -> Result<Self, Error> {
        let offset = editor.elf().input().offset_of(editor.elf().section(section)?.header().offset);
        let mut rest = Input::at(editor.data(section)?, offset);
        let mut list = Vec::new();
        for attribute in attribute::attributes(Ok(rest)) {
            let size = match attribute?.data {
                Data::Bytes(bytes) => 4 + bytes.len().next_multiple_of(4),
                _ => 4,
            };
            let mut bytes = rest.take(size as u64).bytes().to_vec();
            // The last record of a section may lack its padding.
            bytes.resize(size, 0);
            list.push(Record(bytes));
            rest = rest.skip(size as u64);
        }
        Ok(Self { section, list })
    }

    pub(super) fn write(&self, editor: &mut Editor<'_>) -> Result<(), Error> {
        if Self::read(editor, self.section)?.list != self.list {
            let bytes: Vec<u8> = self.list.iter().flat_map(|record| &record.0).copied().collect();
            editor.replace(self.section, bytes)?;
        }
        Ok(())
    }

    pub(super) fn get(&self, code: AttributeCode) -> Option<&Record> {
        self.list.iter().find(|record| record.code() == code)
    }

    /// The payloads of all records with this code.
    pub(super) fn words(&self, code: AttributeCode) -> Vec<u32> {
        self.list.iter().filter(|record| record.code() == code).flat_map(Record::payload).collect()
    }

    /// Puts `record` in place of all records with this code, or else at the end.
    pub(super) fn set(&mut self, code: AttributeCode, record: Option<Record>) {
        let at = self.list.iter().position(|it| it.code() == code).unwrap_or(self.list.len());
        self.list.retain(|it| it.code() != code);
        self.list.splice(at..at, record);
    }

    /// As [`set`](Self::set). An attribute with no words is left out, as compilers leave it.
    pub(super) fn set_words(
        &mut self,
        code: AttributeCode,
        words: &[u32],
    ) -> Result<(), PatchError> {
        self.set(code, Some(Record::words(code, words)?).filter(|_| !words.is_empty()));
        Ok(())
    }
}
