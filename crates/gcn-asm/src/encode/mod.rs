//! Statements to instructions: tries each form of a mnemonic until one takes the operands.

use crate::error::{Error, ErrorKind, Span};
use crate::form::{Form, Slot, Variant, traits};
use crate::instruction::Operation;
use crate::isa::Generation;
use crate::parse::{Fixup, Parsed, Statement};
use crate::place::VCC;
use crate::table::Row;
use crate::words::{Field, Words};
use crate::{Encoding, Immediate, Instruction, Isa, encoding, validate};

mod constant;
mod modifier;
mod operand;

/// An instruction under construction.
struct Builder {
    instruction: Instruction,
    /// The bits that the text has decided.
    decided: Words,
    /// Whether its 16-bit VGPRs name their halves. All do, or none.
    names_halves: Option<bool>,
    literal: Option<constant::Literal>,
    fixup: Option<Fixup>,
    /// How far it got. Of all forms that fail, the one that got furthest has the best error.
    progress: usize,
}

impl Builder {
    #[inline]
    fn new(isa: Isa, row: &Row) -> Self {
        let form = row.form();
        let mut words = Words::from_head(form.fixed);
        words.0[0] |= u32::from(row.0) << isa.table().opcode_shift(words.0[0]);
        let instruction = Instruction {
            words,
            isa,
            first: Operation::of(row),
            second: None,
            dwords: form.dwords,
        };
        Self {
            instruction,
            decided: Words::default(),
            names_halves: None,
            literal: None,
            fixup: None,
            progress: 0,
        }
    }

    /// Fills a field, unless the text has already put something else there.
    #[inline]
    fn put(&mut self, field: Field, value: u32) -> Result<(), ErrorKind> {
        if (self.instruction.words.get(field) ^ value) & self.decided.get(field) != 0 {
            return Err(ErrorKind::Conflict);
        }
        self.instruction.words.set(field, value);
        self.decided.set(field, u32::MAX);
        Ok(())
    }

    /// Encodes a statement's operands and modifiers into the slots of a row.
    fn fill(&mut self, row: &Row, statement: &Statement) -> Result<(), Error> {
        let (form, arguments) = (row.form(), statement.arguments());
        if let Some(extra) = arguments.get(form.operands().len()) {
            return Err(extra.span.error(ErrorKind::TooManyOperands));
        }
        // The text gives all operands, or leaves out all that it may.
        let (isa, missing) = (self.instruction.isa, form.operands().len() - arguments.len());
        let is_omitted = |slot: &&Slot| missing != 0 && is_optional(slot, form, isa);
        if missing != 0 && form.operands().iter().filter(is_omitted).count() != missing {
            return Err(Span { start: statement.span.end, ..statement.span }
                .error(ErrorKind::TooFewOperands));
        }
        self.progress += 1;
        // The widths of some operands follow from the modifiers.
        self.modifiers(form, statement)?;
        let slots = form.operands().iter().filter(|slot| !is_omitted(slot));
        for (slot, argument) in slots.zip(arguments) {
            self.progress += 1;
            self.operand(form, slot, argument, statement)
                .map_err(|kind| argument.span.error(kind))?;
        }
        Ok(())
    }

    #[inline]
    fn finish(mut self, statements: &[&Statement]) -> Result<Parsed, Error> {
        self.append_literal();
        validate::check(&self.instruction, statements)?;
        Ok(Parsed { instruction: self.instruction, fixup: self.fixup })
    }
}

/// Whether the text may leave out an operand: an implied `vcc`, or an immediate that is then 0.
fn is_optional(slot: &Slot, form: &Form, isa: Isa) -> bool {
    match *slot {
        Slot::Immediate(kind, _) => {
            matches!(kind, Immediate::EndCode | Immediate::Offset | Immediate::SignedOffset)
        }
        Slot::Value(place) if place.is_implied() && u32::from(place.base) == VCC => {
            match form.encoding {
                Encoding::Vopc => form.variant != Variant::Sdwa,
                _ if form.is(traits::WRITES_VCC) => {
                    let since = if form.is(traits::READS_VCC) {
                        Generation::Gfx10
                    } else {
                        Generation::Gfx9
                    };
                    form.variant == Variant::E32 && isa.generation >= since
                }
                _ => !form.variant.is_extended() || isa.generation >= Generation::Gfx10,
            }
        }
        _ => false,
    }
}

/// The error of the form that came closest.
struct Closest(usize, Error);

impl Closest {
    fn note(&mut self, row: &Row, builder: &Builder, error: Error) {
        // The longer plain form has the fewer limits, so its complaint is the real one.
        if builder.progress + usize::from(!row.form().variant.is_extended()) > self.0 {
            *self = Self(builder.progress, error);
        }
    }
}

pub(crate) fn single(isa: Isa, statement: &Statement) -> Result<Parsed, Error> {
    let end = Span { start: statement.span.end, ..statement.span };
    let mut closest = Closest(0, end.error(ErrorKind::Expected("`::` and a second operation")));
    for row in statement
        .rows()
        .filter(|row| !matches!(row.form().variant, Variant::First | Variant::Second))
    {
        let mut builder = Builder::new(isa, row);
        builder.progress = 1;
        match builder.fill(row, statement) {
            Ok(()) => return builder.finish(&[statement]),
            Err(error) => closest.note(row, &builder, error),
        }
    }
    Err(closest.1)
}

pub(crate) fn dual(isa: Isa, first: &Statement, second: &Statement) -> Result<Parsed, Error> {
    let mut closest = Closest(
        0,
        first.name.error(ErrorKind::Restricted("these two operations cannot be joined")),
    );
    for x in first.rows().filter(|row| row.form().variant == Variant::First) {
        let encoding = x.form().encoding;
        let pairs =
            |row: &&Row| (row.form().variant, row.form().encoding) == (Variant::Second, encoding);
        let Some(y) = second.rows().find(pairs) else { continue };
        let mut builder = Builder::new(isa, x);
        builder.instruction.second = Some(Operation::of(y));
        builder.instruction.words.0[0] |= u32::from(y.0) << encoding::second_opcode(encoding).0;
        let filled = builder.fill(x, first).and_then(|()| builder.fill(y, second));
        // The long encoding has other limits, so it may hold a pair that the short one cannot.
        match filled.and_then(|()| validate::banks(&builder.instruction, second)) {
            Ok(()) => return builder.finish(&[first, second]),
            Err(error) => closest.note(x, &builder, error),
        }
    }
    Err(closest.1)
}
