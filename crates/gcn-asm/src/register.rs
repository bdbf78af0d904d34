//! Registers, and the codes that stand for the scalar ones.

use core::fmt;

use crate::isa::Generation::{self, *};
use crate::place::accepts;
use crate::text::{Padded, Text};

/// One half of a 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    /// Bits 15:0, written `.l`.
    Low,
    /// Bits 31:16, written `.h`.
    High,
}

/// Where a register lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterFile {
    /// `v0` and on.
    Vector,
    /// `a0` and on.
    Accumulator,
    /// `s0` and on.
    Scalar,
    /// `ttmp0` and on.
    Trap,
    /// A register with a name of its own. `vcc_hi` is dword 1 of [`Special::Vcc`].
    Special(Special),
}

macro_rules! specials {
    ($($special:ident $name:literal $code:literal $shape:ident $kind:ident $first:ident $last:ident;)*) => {
        /// A register with a name of its own.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Special { $(#[doc = concat!("`", $name, "`")] $special,)* }

        const SPECIALS: &[Facts] = &[$(Facts {
            special: Special::$special,
            name: $name,
            code: $code,
            shape: Shape::$shape,
            kind: accepts::$kind,
            generations: ($first, $last),
        },)*];

        static SPECIAL_NAMES: &[Padded<32>] = &[$(Padded::new($name),)*];
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// Two codes, whose halves are `_lo` and `_hi`.
    Pair,
    Single,
    /// One code that serves at any width.
    Elastic,
}

struct Facts {
    special: Special,
    name: &'static str,
    code: u8,
    shape: Shape,
    kind: u16,
    generations: (Generation, Generation),
}

specials! {
    Vcc "vcc" 106 Pair PAIRS Gfx6 Gfx125;
    Exec "exec" 126 Pair EXEC Gfx6 Gfx125;
    M0 "m0" 124 Single M0 Gfx6 Gfx125;
    Null "null" 125 Elastic NULL Gfx10 Gfx125;
    FlatScratch "flat_scratch" 102 Pair PAIRS Gfx7 Gfx9;
    XnackMask "xnack_mask" 104 Pair PAIRS Gfx8 Gfx9;
    Tba "tba" 108 Pair PAIRS Gfx6 Gfx8;
    Tma "tma" 110 Pair PAIRS Gfx6 Gfx8;
    FlatScratchBase "src_flat_scratch_base" 230 Pair SCRATCH_BASE Gfx125 Gfx125;
    SharedBase "src_shared_base" 235 Elastic APERTURE Gfx9 Gfx125;
    SharedLimit "src_shared_limit" 236 Elastic APERTURE Gfx9 Gfx125;
    PrivateBase "src_private_base" 237 Elastic APERTURE Gfx9 Gfx125;
    PrivateLimit "src_private_limit" 238 Elastic APERTURE Gfx9 Gfx125;
    PopsExitingWaveId "src_pops_exiting_wave_id" 239 Elastic STATUS Gfx9 Gfx10;
    Vccz "src_vccz" 251 Elastic STATUS Gfx6 Gfx10;
    Execz "src_execz" 252 Elastic STATUS Gfx6 Gfx10;
    Scc "src_scc" 253 Elastic STATUS Gfx6 Gfx125;
    LdsDirect "src_lds_direct" 254 Single LDS_DIRECT Gfx6 Gfx10;
}

impl Facts {
    const fn code(&self, generation: Generation) -> Option<u8> {
        let at = generation as u8;
        if at < self.generations.0 as u8 || at > self.generations.1 as u8 {
            return None;
        }
        Some(match self.special {
            Special::M0 | Special::Null if at >= Gfx11 as u8 => self.code ^ 1,
            Special::FlatScratch if at == Gfx7 as u8 => 104,
            _ => self.code,
        })
    }
}

const fn scalar_count(generation: Generation) -> u8 {
    match generation {
        Gfx6 | Gfx7 => 104,
        Gfx8 | Gfx9 => 102,
        _ => 106,
    }
}

const TRAP_END: u8 = 124;

const fn first_trap(generation: Generation) -> u8 {
    if (generation as u8) < Gfx9 as u8 { 112 } else { 108 }
}

/// What a code below 256 stands for.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    /// The bit of [`accepts`] that an operand needs to take it, or 0 for an unused code.
    pub(crate) kind: u16,
    /// The widest operand that can start here, in dwords.
    pub(crate) room: u8,
    pub(crate) file: RegisterFile,
    pub(crate) index: u8,
}

/// The code of a 64-bit literal on gfx125x, and of a 32-bit one everywhere.
pub(crate) const LITERAL64: u32 = 254;
pub(crate) const LITERAL32: u32 = 255;

const fn codes(generation: Generation) -> [Code; 256] {
    let unused = Code { kind: 0, room: u8::MAX, file: RegisterFile::Scalar, index: 0 };
    let (mut codes, mut at) = ([unused; 256], 0);
    while at < codes.len() {
        let (code, trap) = (at as u8, first_trap(generation));
        // A misaligned tuple decodes as the aligned one below it, so its room counts from there.
        codes[at] = match code {
            _ if code < scalar_count(generation) => {
                let room = scalar_count(generation) - (code & !3);
                Code { kind: accepts::SGPR, room, index: code, ..unused }
            }
            _ if code >= trap && code < TRAP_END => {
                let room = TRAP_END - (code & !3);
                Code { kind: accepts::SGPR, room, file: RegisterFile::Trap, index: code - trap }
            }
            248 if (generation as u8) < Gfx8 as u8 => unused,
            128..=208 | 240..=248 => Code { kind: accepts::INLINE, ..unused },
            254 if matches!(generation, Gfx125) => Code { kind: accepts::LITERAL, ..unused },
            255 => Code { kind: accepts::LITERAL, ..unused },
            _ => unused,
        };
        at += 1;
    }
    at = 0;
    while at < SPECIALS.len() {
        let facts = &SPECIALS[at];
        if let Some(code) = facts.code(generation) {
            let room = match facts.shape {
                Shape::Single => 1,
                Shape::Elastic if facts.kind == accepts::NULL => u8::MAX,
                _ => 2,
            };
            let low = Code {
                kind: facts.kind,
                room,
                file: RegisterFile::Special(facts.special),
                index: 0,
            };
            codes[code as usize] = low;
            if matches!(facts.shape, Shape::Pair) {
                let kind = if facts.kind == accepts::EXEC { accepts::EXEC_HI } else { facts.kind };
                codes[code as usize + 1] = Code { kind, room: 1, index: 1, ..low };
            }
        }
        at += 1;
    }
    codes
}

static CODES: [[Code; 256]; 8] = [
    codes(Gfx6),
    codes(Gfx7),
    codes(Gfx8),
    codes(Gfx9),
    codes(Gfx10),
    codes(Gfx11),
    codes(Gfx12),
    codes(Gfx125),
];

impl Code {
    #[inline]
    pub(crate) fn of(generation: Generation, code: u32) -> &'static Self {
        &CODES[generation as usize][code as usize % 256]
    }
}

/// A register, or a run of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// Where it lives.
    pub file: RegisterFile,
    /// The number of its first dword in that file.
    pub first: u16,
    /// How many dwords it has.
    pub count: u8,
    /// Which half a 16-bit operand names, on processors that name halves.
    pub half: Option<Half>,
}

impl Register {
    pub(crate) const fn new(file: RegisterFile, first: u16, count: u8) -> Self {
        Self { file, first, count, half: None }
    }

    /// Whether the two have a dword in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.file == other.file
            && u32::from(self.first) < other.end()
            && u32::from(other.first) < self.end()
    }

    /// The number after that of its last dword.
    pub(crate) fn end(self) -> u32 {
        u32::from(self.first) + u32::from(self.count)
    }

    /// To what multiple the number of a scalar tuple is aligned.
    #[inline]
    pub(crate) fn scalar_alignment(count: u8) -> u16 {
        if count > 2 { 4 } else { count.max(1).into() }
    }

    /// The special register with this name. One that serves at any width has a count of 0.
    pub(crate) fn special(name: &str) -> Option<Self> {
        let (stem, first, whole) = match name.split_at_checked(name.len().wrapping_sub(3)) {
            Some((stem, "_lo")) => (stem, 0, false),
            Some((stem, "_hi")) => (stem, 1, false),
            _ => (name, 0, true),
        };
        let named =
            |facts: &&Facts| facts.name == stem || facts.name.strip_prefix("src_") == Some(stem);
        let facts = SPECIALS.iter().find(named)?;
        let count = match (facts.shape, whole) {
            // The pair of scratch bases has no name but that of its low half.
            (Shape::Pair, false) if facts.kind == accepts::SCRATCH_BASE && first == 0 => 0,
            (Shape::Pair, true) if facts.kind == accepts::SCRATCH_BASE => return None,
            (Shape::Pair, true) => 2,
            (Shape::Pair, false) | (Shape::Single, true) => 1,
            (Shape::Elastic, true) => 0,
            _ => return None,
        };
        Some(Self::new(RegisterFile::Special(facts.special), first, count))
    }

    /// Its code among the sources, if the generation has it. Accumulators follow the VGPRs.
    #[inline]
    pub(crate) fn code(self, generation: Generation) -> Option<u32> {
        let (base, size) = match self.file {
            RegisterFile::Vector => (256, 256),
            RegisterFile::Accumulator => (512, 256),
            RegisterFile::Scalar => (0, scalar_count(generation).into()),
            RegisterFile::Trap => {
                (first_trap(generation).into(), (TRAP_END - first_trap(generation)).into())
            }
            RegisterFile::Special(special) => {
                (SPECIALS[special as usize].code(generation)?.into(), 2)
            }
        };
        // On gfx125x a tuple may run on into the next bank.
        let banked = generation == Gfx125 && self.file == RegisterFile::Vector && self.first < 256;
        (self.end() <= size || banked).then_some(base + u32::from(self.first))
    }

    #[inline(always)]
    pub(crate) fn print(self, text: &mut Text) {
        match self.file {
            RegisterFile::Vector => text.str("v"),
            RegisterFile::Scalar => text.str("s"),
            RegisterFile::Accumulator => text.str("a"),
            RegisterFile::Trap => text.str("ttmp"),
            RegisterFile::Special(special) => return self.print_special(special, text),
        };
        match self.count {
            1 => text.decimal(self.first.into()),
            _ => text
                .str("[")
                .decimal(self.first.into())
                .str(":")
                .decimal(self.end().saturating_sub(1))
                .str("]"),
        };
        if let Some(half) = self.half {
            text.str(if half == Half::Low { ".l" } else { ".h" });
        }
    }

    fn print_special(self, special: Special, text: &mut Text) {
        text.padded(&SPECIAL_NAMES[special as usize]);
        let is_half = self.count == 1 || special == Special::FlatScratchBase;
        if is_half && SPECIALS[special as usize].shape == Shape::Pair {
            text.str(if self.first == 0 { "_lo" } else { "_hi" });
        }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Text::new();
        self.print(&mut text);
        f.pad(text.as_str())
    }
}
