//! An instruction set: a processor in one wave size.

use core::fmt;

use gfx_target::Processor;

use crate::table::{ONLY_WAVE32, ONLY_WAVE64, Row, TABLES, Table, Topic};

/// The steps at which registers and the layout of immediates change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx125,
}

/// The instruction set of one processor in one wave size.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Isa {
    pub(crate) generation: Generation,
    family: u8,
    machine: u8,
    minor: u8,
    stepping: u8,
    has_xnack: bool,
    /// The bit of its instruction set, and the bit that marks rows of the other wave size.
    filter: u16,
}

const WAVES: u16 = ONLY_WAVE32 | ONLY_WAVE64;

impl Isa {
    /// The instruction set of a processor in its default wave size, or `None` for a processor that
    /// is newer than the tables.
    pub fn new(processor: Processor) -> Option<Self> {
        use Generation::*;
        let (family, set) = TABLES.iter().zip(0..).find_map(|(table, family)| {
            let known = table.processors.iter().find(|(name, _)| *name == processor.name())?;
            Some((family, known.1))
        })?;
        let version = processor.version();
        let generation = match processor.is_gfx125() {
            true => Gfx125,
            false => *[Gfx6, Gfx7, Gfx8, Gfx9, Gfx10, Gfx11, Gfx12]
                .get(usize::from(version.major) - 6)?,
        };
        let isa = Self {
            generation,
            family,
            machine: processor.machine(),
            minor: version.minor,
            stepping: version.stepping,
            has_xnack: processor.has_xnack(),
            filter: set,
        };
        Some(isa.with_wave64(false))
    }

    /// The same processor in wave64 or wave32. One that has a single wave size keeps it.
    #[must_use]
    pub fn with_wave64(self, wave64: bool) -> Self {
        let wave64 = self.generation < Generation::Gfx10
            || (wave64 && self.generation != Generation::Gfx125);
        let other = if wave64 { ONLY_WAVE32 } else { ONLY_WAVE64 };
        Self { filter: self.filter & !WAVES | other, ..self }
    }

    /// Whether its waves have 64 lanes.
    pub fn is_wave64(self) -> bool {
        self.filter & ONLY_WAVE32 != 0
    }

    /// The processor that it was made from.
    pub fn processor(self) -> Processor {
        Processor::from_machine(self.machine).expect("`new` took the number from a processor")
    }

    /// Each of its mnemonics once, without aliases, in alphabetical order.
    pub fn mnemonics(self) -> impl Iterator<Item = &'static str> {
        use crate::tables::mnemonics::{ALL, TEXT};
        let own =
            ALL.iter().filter(move |&&it| self.table().by_mnemonic(it).any(|row| self.has(row)));
        own.map(|&mnemonic| TEXT[mnemonic as usize].as_str())
    }

    #[inline]
    pub(crate) fn table(self) -> &'static Table {
        &TABLES[usize::from(self.family)]
    }

    /// Whether a line of the tables is for this instruction set.
    #[inline]
    pub(crate) fn is_in(self, sets: u16) -> bool {
        sets & self.filter == self.filter & !WAVES
    }

    #[inline]
    pub(crate) fn has(self, row: &Row) -> bool {
        self.is_in(row.3)
    }

    pub(crate) fn name_of(self, topic: Topic, value: u32) -> Option<&'static str> {
        let mut names = self.table().names.iter();
        Some(names.find(|it| it.0 == topic && u32::from(it.1) == value && self.is_in(it.3))?.2)
    }

    pub(crate) fn value_of(self, topic: Topic, name: &str) -> Option<u32> {
        let mut names = self.table().names.iter();
        Some(names.find(|it| it.0 == topic && it.2 == name && self.is_in(it.3))?.1.into())
    }

    /// Whether it is this revision of this generation, or any later processor.
    pub(crate) fn since(self, generation: Generation, minor: u8) -> bool {
        (self.generation, self.minor) >= (generation, minor)
    }

    pub(crate) fn has_xnack(self) -> bool {
        self.has_xnack
    }

    pub(crate) fn is_gfx908(self) -> bool {
        (self.generation, self.minor, self.stepping) == (Generation::Gfx9, 0, 8)
    }

    /// gfx940 and the CDNA processors after it.
    pub(crate) fn is_cdna3(self) -> bool {
        self.generation == Generation::Gfx9 && self.minor >= 4
    }

    /// gfx90a and the CDNA processors after it.
    pub(crate) fn is_cdna2(self) -> bool {
        self.is_cdna3() || (self.generation, self.stepping) == (Generation::Gfx9, 10)
    }
}

impl fmt::Debug for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} wave{}", self.processor(), if self.is_wave64() { 64 } else { 32 })
    }
}
