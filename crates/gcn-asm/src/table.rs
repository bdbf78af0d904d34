//! The lines of a family's table, and the indexes that the compiler builds over them.

use crate::encoding::{Encoding, LAYOUTS, Layout, second_opcode};
use crate::form::{Form, Variant};
use crate::tables::forms::{FORMS, FormId};
use crate::tables::mnemonics::{self, Mnemonic};
use crate::tables::{gfx6, gfx8, gfx10, gfx11, gfx12};

/// Joins a row's instruction sets, to keep it out of the other wave size.
pub(crate) const ONLY_WAVE32: u16 = 1 << 14;
pub(crate) const ONLY_WAVE64: u16 = 1 << 15;

/// One form of one instruction: opcode, mnemonic, form, and the instruction sets that have it.
#[derive(Clone, Copy)]
pub(crate) struct Row(pub(crate) u16, pub(crate) Mnemonic, pub(crate) FormId, pub(crate) u16);

impl Row {
    #[inline]
    pub(crate) const fn form(&self) -> &'static Form {
        &FORMS[self.2 as usize]
    }
}

/// Another spelling, what it stands for, and the instruction sets that take it.
pub(crate) struct Alias(pub(crate) Mnemonic, pub(crate) Mnemonic, pub(crate) u16);

/// A field whose values have names that change between processors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Topic {
    Hwreg,
    Message,
    /// A buffer's whole format from gfx10, and its data format before.
    Format,
    NumberFormat,
}

/// A field, a value, its name, and the instruction sets that use the name.
pub(crate) struct Name(pub(crate) Topic, pub(crate) u8, pub(crate) &'static str, pub(crate) u16);

/// What the leading nine bits of a word say: where its opcode is, and where that encoding's
/// opcodes begin in [`Index::starts`].
#[derive(Clone, Copy)]
struct Lead {
    base: u16,
    mask: u16,
    shift: u8,
}

/// More than the opcodes of all encodings of any family. The last has no rows.
const OPCODES: usize = 8192;
/// Each dual encoding has this many further opcodes, for second halves.
const SECOND_OPCODES: usize = 64;
const NO_ROW: u16 = u16::MAX;

struct Index<const ROWS: usize> {
    leads: [Lead; 512],
    /// For each opcode, its first row. Its last is before the next opcode's first.
    starts: [u16; OPCODES + 1],
    /// For each mnemonic, the first row to try when assembling.
    first: [u16; mnemonics::COUNT],
    /// For each row, the next to try.
    next: [u16; ROWS],
}

impl<const ROWS: usize> Index<ROWS> {
    const fn new(layouts: &[Layout], rows: &[Row]) -> Self {
        let bases = bases(layouts);
        let mut index = Self {
            leads: [Lead { base: OPCODES as u16 - 1, mask: 0, shift: 0 }; 512],
            starts: [ROWS as u16; OPCODES + 1],
            first: [NO_ROW; mnemonics::COUNT],
            next: [NO_ROW; ROWS],
        };
        let mut lead = 0;
        while lead < index.leads.len() {
            let mut at = layouts.len();
            while at > 0 {
                at -= 1;
                let layout = &layouts[at];
                if layout.matches((lead as u32) << 23) {
                    let (mask, shift) = (layout.opcode_mask() as u16, layout.opcode_shift() as u8);
                    index.leads[lead] = Lead { base: bases[layout.encoding as usize], mask, shift };
                }
            }
            lead += 1;
        }
        let (mut at, mut opcode) = (0, 0);
        while at < ROWS {
            let form = rows[at].form();
            let second = if matches!(form.variant, Variant::Second) { SECOND_OPCODES } else { 0 };
            let own = bases[form.encoding as usize] as usize + second + rows[at].0 as usize;
            assert!(own + 1 >= opcode, "rows are in the order of their opcodes");
            while opcode <= own {
                index.starts[opcode] = at as u16;
                opcode += 1;
            }
            at += 1;
        }
        // The assembler prefers the shorter encoding, and any plain form to SDWA and DPP.
        index.prepend(rows, true);
        index.prepend(rows, false);
        index
    }

    const fn prepend(&mut self, rows: &[Row], extended: bool) {
        let mut at = ROWS;
        while at > 0 {
            at -= 1;
            if rows[at].form().variant.is_extended() == extended {
                self.next[at] = self.first[rows[at].1 as usize];
                self.first[rows[at].1 as usize] = at as u16;
            }
        }
    }
}

/// Where each encoding's opcodes begin.
const fn bases(layouts: &[Layout]) -> [u16; 32] {
    let (mut bases, mut at) = ([0; 32], 0);
    while at < layouts.len() {
        let count = match layouts[at].encoding {
            Encoding::Vopd | Encoding::Vopd3 => 2 * SECOND_OPCODES as u16,
            _ => layouts[at].opcode_mask() as u16 + 1,
        };
        let mut later = layouts[at].encoding as usize + 1;
        while later < bases.len() {
            bases[later] += count;
            later += 1;
        }
        at += 1;
    }
    assert!((bases[31] as usize) < OPCODES);
    bases
}

/// Everything about one family of processors.
pub(crate) struct Table {
    pub(crate) processors: &'static [(&'static str, u16)],
    pub(crate) rows: &'static [Row],
    pub(crate) aliases: &'static [Alias],
    pub(crate) names: &'static [Name],
    leads: &'static [Lead; 512],
    starts: &'static [u16; OPCODES + 1],
    first: &'static [u16; mnemonics::COUNT],
    next: &'static [u16],
}

macro_rules! table {
    ($family:ident, $layouts:expr) => {{
        static INDEX: Index<{ $family::ROWS.len() }> = Index::new($layouts, $family::ROWS);
        Table {
            processors: $family::PROCESSORS,
            rows: $family::ROWS,
            aliases: $family::ALIASES,
            names: $family::NAMES,
            leads: &INDEX.leads,
            starts: &INDEX.starts,
            first: &INDEX.first,
            next: &INDEX.next,
        }
    }};
}

pub(crate) static TABLES: [Table; 5] = [
    table!(gfx6, LAYOUTS[0]),
    table!(gfx8, LAYOUTS[1]),
    table!(gfx10, LAYOUTS[2]),
    table!(gfx11, LAYOUTS[3]),
    table!(gfx12, LAYOUTS[4]),
];

impl Table {
    #[inline]
    fn rows_at(&self, opcode: usize) -> &'static [Row] {
        let opcode = opcode % OPCODES;
        let range = usize::from(self.starts[opcode])..usize::from(self.starts[opcode + 1]);
        self.rows.get(range).unwrap_or_default()
    }

    /// The rows that an instruction with this first word may be.
    #[inline]
    pub(crate) fn by_word(&self, word: u32) -> &'static [Row] {
        let lead = self.leads[(word >> 23) as usize];
        self.rows_at(usize::from(lead.base + ((word >> lead.shift) as u16 & lead.mask)))
    }

    /// The rows that the second half of a dual instruction may be.
    pub(crate) fn second_by_word(&self, word: u32, encoding: Encoding) -> &'static [Row] {
        let (shift, width) = second_opcode(encoding);
        let base = usize::from(self.leads[(word >> 23) as usize].base) + SECOND_OPCODES;
        self.rows_at(base + (word >> shift & ((1 << width) - 1)) as usize)
    }

    /// Where the opcode lies in an instruction that starts with these fixed bits.
    pub(crate) fn opcode_shift(&self, word: u32) -> u8 {
        self.leads[(word >> 23) as usize].shift
    }

    /// The rows of a mnemonic, in the order in which the assembler tries them.
    #[inline]
    pub(crate) fn by_mnemonic(
        &self,
        mnemonic: Mnemonic,
    ) -> impl Iterator<Item = &'static Row> + Clone {
        let (rows, next) = (self.rows, self.next);
        let mut at = usize::from(self.first[mnemonic as usize]);
        core::iter::from_fn(move || {
            let row = rows.get(at)?;
            at = usize::from(next[at]);
            Some(row)
        })
    }
}
