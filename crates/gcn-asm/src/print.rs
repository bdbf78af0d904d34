//! Instructions to text.

use core::fmt;
use core::iter::repeat_n;

use crate::form::{OffsetKind, Slot, traits};
use crate::instruction::Operation;
use crate::key::{Key, Style};
use crate::named::{self, dpp, export, format, hint, swizzle};
use crate::place::{Place, V0, Value, accepts};
use crate::register::Code;
use crate::tables::mnemonics::TEXT;
use crate::text::{Padded, Text};
use crate::{Access, Immediate, Instruction, Register, RegisterFile, SourceModifiers, VgprBanks};

/// By [`Variant`](crate::form::Variant), and then none.
static SUFFIXES: [Padded<16>; 8] = [
    Padded::new("_e32"),
    Padded::new("_e64"),
    Padded::new("_sdwa"),
    Padded::new("_dpp"),
    Padded::new("_e64_dpp"),
    Padded::new(""),
    Padded::new(""),
    Padded::new(""),
];

impl Instruction {
    /// Writes its text as `llvm-objdump` prints it, with one call of `write_str`.
    #[inline]
    pub fn write(&self, out: &mut impl fmt::Write) -> fmt::Result {
        let mut text = Text::new();
        self.print(&mut text);
        out.write_str(text.as_str())
    }

    /// Replaces the contents of `text` with its text.
    #[inline]
    pub fn print(&self, text: &mut Text) {
        self.print_in_banks(VgprBanks::default(), text);
    }

    pub(crate) fn print_in_banks(&self, banks: VgprBanks, text: &mut Text) {
        text.truncate(0);
        self.print_operation(self.first, banks, text);
        if let Some(second) = self.second {
            self.print_operation(second, banks, text.str(" :: "));
        }
    }

    fn print_operation(&self, operation: Operation, banks: VgprBanks, text: &mut Text) {
        let form = operation.form();
        let suffix =
            if form.is(traits::SUFFIXED) { form.variant as usize } else { SUFFIXES.len() - 1 };
        text.padded(&TEXT[operation.mnemonic as usize]).padded(&SUFFIXES[suffix]);
        if form.is(traits::STRAY_SPACE) && self.has_stray_space() {
            text.str(" ");
        }
        let mut end = text.len();
        text.str(" ");
        for slot in form.operands() {
            match slot {
                Slot::Value(place) => {
                    self.print_value(place, text);
                    if banks != VgprBanks::default() {
                        banks.annotate(self, operation, place, text);
                    }
                }
                Slot::Immediate(Immediate::EndCode, field) if self.words.get(*field) == 0 => break,
                Slot::Immediate(Immediate::ExportTarget, field) => {
                    export::print_target(self.words.get(*field), text);
                    text.str(" ");
                    continue;
                }
                Slot::Immediate(kind, field) => named::print(*kind, *field, self, text),
                Slot::Address(address) => address.print(self, text),
                Slot::Export(index) if let Some(source) = export::source(self, *index) => {
                    source.print(text);
                }
                _ => _ = text.str("off"),
            }
            end = text.len();
            text.str(", ");
        }
        text.truncate(end);
        for slot in form.modifiers() {
            if let Some((key, value)) = slot.shown(&self.words) {
                self.print_modifier(slot, key, value, text.str(" "));
            }
        }
    }

    /// LLVM has one before a sampler's scattered addresses, and before the modifiers of
    /// `tensor_stop`.
    #[cold]
    fn has_stray_space(&self) -> bool {
        self.dwords > self.form().dwords
            || (self.form().operands().is_empty() && self.operands().next().is_some())
    }

    #[inline(always)]
    fn print_value(&self, place: &Place, text: &mut Text) {
        let (value, modifiers) = (place.value(self), place.modifiers(&self.words));
        let mut closing = "";
        if modifiers != SourceModifiers::default() {
            let (opening, after) = marks(modifiers, matches!(value, Value::Constant(_)));
            text.str(opening);
            closing = after;
        }
        match value {
            Value::Register(register) => register.print(text),
            Value::Constant(constant) => constant.print(
                place.kind,
                (place.accepts & accepts::INLINE != 0).then_some(self.isa.generation),
                text,
            ),
        }
        if !closing.is_empty() {
            text.str(closing);
        }
    }

    fn print_modifier(&self, slot: &Slot, key: Key, value: i32, text: &mut Text) {
        let (name, style, _) = *key.spelling();
        let bits = value as u32;
        match key {
            Key::Omod => {
                text.str(["", "mul:2", "mul:4", "div:2"][bits as usize % 4]);
                return;
            }
            Key::DppCtrl => return dpp::print(bits, self.isa, text),
            _ => text.str(name).keep(b":", usize::from(style != Style::Flag)),
        };
        match (*slot, style) {
            (Slot::Offset(OffsetKind::Scalar, _), _) => _ = text.signed_hex(value),
            (Slot::Offset(OffsetKind::Swizzle, _), _) => swizzle::print(bits, self.isa, text),
            (Slot::Hint(traffic, _), _) => {
                hint::print(traffic, bits, self.modifier(Key::Scope), text);
            }
            (Slot::Bits(_, positions, _), Style::List) => {
                _ = text.list(bits, positions.len() as u32, 1);
            }
            (_, Style::Flag) => {}
            (_, Style::Hex) => _ = text.hex(bits.into()),
            (_, Style::Table) if value > 10 => _ = text.hex(bits.into()),
            (_, Style::Names(prefix, names) | Style::NamesOrNumber(prefix, names))
                if let Some(name) = names.get(bits as usize) =>
            {
                text.str(prefix).str(name);
            }
            _ if key == Key::Dpp8 => _ = text.list(bits, 8, 3),
            _ if key == Key::Format => format::print(bits, self.isa, text),
            _ => _ = text.signed(value),
        }
    }

    /// The remark that `llvm-objdump` adds after ` ; ` when a scalar tuple is not aligned. The text
    /// shows such a tuple rounded down.
    #[inline]
    pub fn warning(&self) -> Option<Warning> {
        self.misaligned().next().map(|_| Warning(*self))
    }

    /// The file, the width and the number of each scalar tuple that is not aligned.
    #[inline]
    fn misaligned(&self) -> impl Iterator<Item = (RegisterFile, u8, u8)> {
        let tuples = self.form().places().filter(|place| place.dwords > 1);
        // LLVM decodes a tuple that is both read and written twice, and warns each time.
        tuples
            .flat_map(|place| repeat_n(place, 1 + usize::from(place.access == Access::ReadWrite)))
            .filter_map(|place| {
                let code = place.code(&self.words);
                let facts = Code::of(self.isa.generation, code);
                let stray = u16::from(facts.index) & (Register::scalar_alignment(place.dwords) - 1);
                (code < V0 && stray != 0).then_some((facts.file, place.dwords, facts.index))
            })
    }
}

/// What goes before and after a source that has modifiers.
fn marks(modifiers: SourceModifiers, constant: bool) -> (&'static str, &'static str) {
    match (modifiers.neg, modifiers.abs) {
        (true, true) => ("-|", "|"),
        (false, true) => ("|", "|"),
        // `-1` would be another constant.
        (true, false) if constant => ("neg(", ")"),
        (true, false) => ("-", ""),
        (false, false) => ("sext(", ")"),
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Text::new();
        self.print(&mut text);
        f.pad(text.as_str())
    }
}

/// What is odd about an instruction that still decodes. It displays as LLVM words it, starting with
/// `Warning: `.
#[derive(Clone, Copy, Debug)]
pub struct Warning(Instruction);

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.misaligned().try_for_each(|(file, dwords, index)| {
            let file = if file == RegisterFile::Trap { "TTMP" } else { "SGPR" };
            write!(
                f,
                "Warning: {file}_{}: scalar reg isn't aligned {index}",
                32 * u32::from(dwords)
            )
        })
    }
}
