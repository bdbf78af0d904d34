//! Modules inside ELF files.

use elf_sections::Elf;
use gpubin_bytes::Input;

use crate::module::{Form, STANDARD_SECTIONS};
use crate::{Error, ErrorKind, Module, Section};

// Each section has two names: the first in any ELF file, the second in the containers that
// `HSAILasm -bif32` and `-bif64` write. Either is accepted in both.
const WHOLE: [&str; 2] = ["hsa_brig", ".brig"];
const DEBUG: [&str; 2] = ["hsa_debug", ".debug_hsa"];
const SPLIT: [[&str; 2]; 3] =
    [["hsa_data", ".brig_strtab"], ["hsa_code", ".brig_code"], ["hsa_operand", ".brig_operands"]];

/// Whether an ELF section of this name holds whole modules.
pub fn is_module_section(name: &[u8]) -> bool {
    WHOLE.iter().any(|it| it.as_bytes() == name)
}

impl<'a> Module<'a> {
    /// Opens a file that is a bare module, or an ELF file that holds one.
    pub fn open(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        if !input.bytes().starts_with(&elf_sections::MAGIC) {
            return Self::parse(input);
        }
        let missing = || Error::new(input.offset(), ErrorKind::NoSection(WHOLE[1]));
        Self::in_elf(&Elf::parse(input)?)?.ok_or_else(missing)
    }

    /// The module in an ELF file: whole in the section `.brig` or `hsa_brig`, or split into one
    /// ELF section for each of its own. `None` if the file has neither.
    pub fn in_elf(elf: &Elf<'a>) -> Result<Option<Self>, Error> {
        let find = |names: [&str; 2]| {
            let section = names.iter().find_map(|name| elf.section_by_name(name));
            section.map(|it| it.data()).transpose()
        };
        if let Some(whole) = find(WHOLE)? {
            return Self::parse(whole).map(Some);
        }
        let parts = [find(SPLIT[0])?, find(SPLIT[1])?, find(SPLIT[2])?];
        if parts.iter().all(Option::is_none) {
            return Ok(None);
        }
        let section = |index: usize| {
            let part = STANDARD_SECTIONS[index];
            let missing = || Error::new(elf.input().offset(), ErrorKind::NoSection(part.name()));
            Section::parse(parts[index].ok_or_else(missing)?, part)
        };
        let form = Form::Split { debug: find(DEBUG)? };
        Ok(Some(Self { data: section(0)?, code: section(1)?, operands: section(2)?, form }))
    }
}
