//! Many sections and symbols can share one long name, so the names that are read are counted.

use elf_sections::Elf;
use gpubin_bytes::Input;

use crate::limits::MAX_NAMES_RATIO;

pub(crate) struct NameBudget<'a> {
    file: Input<'a>,
    spent: u64,
}

impl<'a> NameBudget<'a> {
    pub(crate) fn new(elf: &Elf<'a>) -> Self {
        Self { file: elf.input(), spent: 0 }
    }

    /// Returns `name`, unless it takes the names of the file past their limit.
    pub(crate) fn count(&mut self, name: &'a [u8]) -> Result<&'a [u8], hsaco::Error> {
        self.spent += name.len() as u64;
        let (limit, offset) = (MAX_NAMES_RATIO * self.file.len(), self.file.offset());
        gpubin_bytes::limits::check(self.spent, limit, "the length of all names", offset)?;
        Ok(name)
    }
}
