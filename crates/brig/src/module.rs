//! A module: its header, its sections, and the following of offsets.

use core::mem::offset_of;

use gpubin_bytes::{Framed, Input, UntilError};
use zerocopy::{LE, U64};

use crate::limits::MAX_OPERANDS;
use crate::raw::{self, ModuleHeader};
use crate::{
    CodeListOffset, CodeOffset, DataOffset, Entry, Error, Instruction, Item, List, Operand,
    OperandListOffset, OperandOffset, Part, Problem, Section,
};

/// The first bytes of a module.
pub const MAGIC: [u8; 8] = *b"HSA BRIG";

/// The sections that every module starts with.
pub(crate) const STANDARD_SECTIONS: [Part; 3] = [Part::Data, Part::Code, Part::Operand];

/// A BRIG 1.0 module.
///
/// Opening one reads four headers, whatever its size. Each offset is checked when it is followed.
#[derive(Clone, Copy, Debug)]
pub struct Module<'a> {
    pub(crate) data: Section<'a>,
    pub(crate) code: Section<'a>,
    pub(crate) operands: Section<'a>,
    pub(crate) form: Form<'a>,
}

/// How the sections are stored.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form<'a> {
    /// Behind a module header.
    Whole { input: Input<'a>, header: &'a ModuleHeader, index: &'a [U64<LE>] },
    /// Each in a section of an ELF file.
    Split { debug: Option<Input<'a>> },
}

impl<'a> Module<'a> {
    /// Opens the module at the start of `input`, which may go on after it.
    ///
    /// # Errors
    ///
    /// If it is not BRIG 1.0, is cut short, or lacks one of the three standard sections.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let all = input.into();
        let locate = |error| Part::Header.locate(all, &error);
        let error = |field: usize, problem| Part::Header.error(all, field as u64, problem);
        all.expect_magic(&MAGIC, "BRIG module").map_err(locate)?;
        let header: &ModuleHeader = all.record(0, "header").map_err(locate)?;
        let (major, minor) = (header.major.get(), header.minor.get());
        if (major, minor) != (1, 0) {
            return Err(error(offset_of!(ModuleHeader, major), Problem::Version { major, minor }));
        }
        let input = all.take(header.byte_count.get());
        let count = header.section_count.get();
        let index = input.records(header.section_index.get(), count.into(), "section index");
        let index: &[U64<LE>] = index.map_err(locate)?;
        let Some(starts) = index.first_chunk::<3>() else {
            let problem = Problem::invalid("section count", count);
            return Err(error(offset_of!(ModuleHeader, section_count), problem));
        };
        let section = |it: usize| section_at(input, starts[it], STANDARD_SECTIONS[it]);
        let (data, code, operands) = (section(0)?, section(1)?, section(2)?);
        // This comes last, so that a cut inside a section is reported with that section's name.
        all.slice(0, header.byte_count.get(), "module").map_err(locate)?;
        Ok(Self { data, code, operands, form: Form::Whole { input, header, index } })
    }

    /// Exactly the module's bytes, or `None` if it is split over the sections of an ELF file.
    pub fn input(&self) -> Option<Input<'a>> {
        match self.form {
            Form::Whole { input, .. } => Some(input),
            Form::Split { .. } => None,
        }
    }

    /// Its header, which a split module lacks.
    pub fn header(&self) -> Option<&'a ModuleHeader> {
        match self.form {
            Form::Whole { header, .. } => Some(header),
            Form::Split { .. } => None,
        }
    }

    /// The three standard sections, and then any others, such as `hsa_debug`.
    ///
    /// Others that overlap to be longer than the module are an error.
    pub fn sections(&self) -> impl Iterator<Item = Result<Section<'a>, Error>> + use<'a> {
        let (standard, form) = ([self.data, self.code, self.operands], self.form);
        let (mut numbers, mut total) = (0..=u32::MAX, 0);
        UntilError::new(move || {
            let Some(number) = numbers.next() else { return Ok(None) };
            let (place, part) = (number as usize, Part::Extra(number));
            match form {
                _ if place < standard.len() => Ok(Some(standard[place])),
                Form::Whole { input, index, .. } => {
                    let Some(&start) = index.get(place) else { return Ok(None) };
                    let section = section_at(input, start, part)?;
                    total += section.input.len();
                    let all = input.slice(0, total, "the list of all sections");
                    all.map_err(|error| Part::Header.locate(input, &error))?;
                    Ok(Some(section))
                }
                Form::Split { debug } => Ok(debug
                    .filter(|_| place == standard.len())
                    .map(|input| Section::headless(input, b"hsa_debug", part))),
            }
        })
    }

    /// The `module` directive, with the name, the profile and the machine model.
    pub fn directive(&self) -> Result<&'a raw::ModuleDirective, Error> {
        for entry in self.entries() {
            let entry = entry?;
            match entry.item() {
                Item::Module(directive) => return Ok(directive),
                Item::Comment(_) | Item::Loc(_) | Item::Pragma(_) | Item::Padding => {}
                _ => return Err(self.wrong_entry(&entry, "the module directive")),
            }
        }
        Err(self.code.error(self.code.start, Problem::missing("the module directive")))
    }

    /// A string, which has no terminator, or the bytes of a constant. None gives no bytes.
    #[inline(always)]
    pub fn data(&self, at: DataOffset) -> Result<&'a [u8], Error> {
        if at.present().is_some() { self.data.counted(at.0) } else { Ok(&[]) }
    }

    /// A list of directives. None gives an empty list.
    pub fn code_list(&self, at: CodeListOffset) -> Result<List<'a, CodeOffset>, Error> {
        self.list(at.0)
    }

    /// A list of operands. None gives an empty list.
    #[inline(always)]
    pub fn operand_list(&self, at: OperandListOffset) -> Result<List<'a, OperandOffset>, Error> {
        self.list(at.0)
    }

    #[inline(always)]
    fn list<T: From<u32>>(&self, at: u32) -> Result<List<'a, T>, Error> {
        let bytes = self.data(DataOffset(at))?;
        match bytes.as_chunks() {
            (items, []) => Ok(List::new(items)),
            _ => Err(self.data.invalid(at, "size of a list", bytes.len())),
        }
    }

    /// The operands of an instruction or the elements of a vector, of which there are few.
    #[inline(always)]
    pub(crate) fn short_list(
        &self,
        at: OperandListOffset,
    ) -> Result<List<'a, OperandOffset>, Error> {
        let list = self.operand_list(at)?;
        let count = list.len() as u64;
        if count > MAX_OPERANDS {
            let problem = Problem::over_limit("operand count", count, MAX_OPERANDS);
            return Err(self.data.error(at.0, problem));
        }
        Ok(list)
    }

    /// The directive or instruction at `at`.
    #[inline]
    pub fn entry(&self, at: CodeOffset) -> Result<Entry<'a>, Error> {
        Entry::read(&self.code, at.0, self.code.end())
    }

    /// The operand at `at`.
    #[inline(always)]
    pub fn operand(&self, at: OperandOffset) -> Result<Operand<'a>, Error> {
        Operand::read(&self.operands, self.operands.frame(at.0, self.operands.end())?)
    }

    /// The variable at `at`, which must be one.
    pub fn variable(&self, at: CodeOffset) -> Result<&'a raw::Variable, Error> {
        let entry = self.entry(at)?;
        match entry.item() {
            Item::Variable(variable) => Ok(variable),
            _ => Err(self.wrong_entry(&entry, "a variable")),
        }
    }

    /// The instruction at `at`, which must be one.
    pub fn instruction(&self, at: CodeOffset) -> Result<Instruction<'a>, Error> {
        let entry = self.entry(at)?;
        match entry.item() {
            Item::Instruction(instruction) => Ok(instruction),
            _ => Err(self.wrong_entry(&entry, "an instruction")),
        }
    }

    /// The register at `at`, which must be one.
    #[inline]
    pub fn register(&self, at: OperandOffset) -> Result<&'a raw::Register, Error> {
        match self.operand(at)? {
            Operand::Register(register) => Ok(register),
            other => Err(self.operands.wrong_kind(at.0, "a register", other.kind())),
        }
    }

    /// The name of the directive at `at`, with its sigil: `&`, `%` or `@`.
    pub fn name(&self, at: CodeOffset) -> Result<&'a [u8], Error> {
        let entry = self.entry(at)?;
        self.data(match entry.item() {
            Item::Executable(executable) => executable.name(),
            Item::Fbarrier(fbarrier) => fbarrier.name(),
            Item::Label(label) => label.text(),
            Item::Module(module) => module.name(),
            Item::Variable(variable) => variable.name(),
            _ => return Err(self.wrong_entry(&entry, "a directive with a name")),
        })
    }

    #[cold]
    pub(crate) fn wrong_entry(&self, entry: &Entry<'_>, expected: &'static str) -> Error {
        self.code.wrong_kind(entry.offset().0, expected, entry.kind())
    }
}

fn section_at(module: Input<'_>, start: U64<LE>, part: Part) -> Result<Section<'_>, Error> {
    let input = module.tail(start.get(), part.name());
    Section::parse(input.map_err(|error| Part::Header.locate(module, &error))?, part)
}

impl<'a> Framed<'a> for Module<'a> {
    type Error = Error;

    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Error> {
        let module = Self::parse(input)?;
        Ok((module, module.input().map_or(0, Input::len)))
    }
}
