//! Puts the modifiers of a statement into their bits.

use super::Builder;
use crate::error::{Error, ErrorKind};
use crate::form::{Form, OffsetKind, Slot};
use crate::key::{Key, Presence};
use crate::named::dpp;
use crate::parse::{Given, Statement};
use crate::words::{Field, NONE};

/// The bits of a number that must fit a field.
pub(super) fn fit(value: i64, field: Field, signed: bool) -> Result<u32, ErrorKind> {
    let bits = value as u32 & field.max();
    let held = if signed { field.signed(bits).into() } else { i64::from(bits) };
    if held == value { Ok(bits) } else { Err(ErrorKind::OutOfRange) }
}

impl Builder {
    #[inline]
    pub(super) fn modifiers(&mut self, form: &Form, statement: &Statement) -> Result<(), Error> {
        let mut previous = None;
        for given in statement.modifiers() {
            let position = |form: &Form| {
                form.modifiers().iter().position(|slot| slot.key() == Some(given.key))
            };
            let Some(at) = position(form) else {
                // `noglc` picks the form of an atomic that has no `glc`.
                let elsewhere = || statement.rows().any(|row| position(row.form()).is_some());
                let is_last = statement
                    .modifiers()
                    .all(|it| it.span.start <= given.span.start || it.key.is_cache_policy());
                if given.value == 0 && given.key.is_cache_policy() && is_last && elsewhere() {
                    continue;
                }
                return Err(given.span.error(ErrorKind::WrongModifier));
            };
            if let Some((before, key)) = previous.replace((at, given.key))
                && at < before
                && !(key.is_cache_policy() && given.key.is_cache_policy())
            {
                self.progress += 1;
                return Err(given.span.error(ErrorKind::Order(key.spelling().0)));
            }
        }
        for slot in form.modifiers() {
            let Some(key) = slot.key() else { continue };
            match statement.modifier(key) {
                Some(given) => self.modifier(form, slot, given, statement).map_err(|kind| {
                    self.progress += usize::from(kind != ErrorKind::WrongModifier);
                    given.span.error(kind)
                })?,
                None => self.default(slot, key).map_err(|kind| statement.span.error(kind))?,
            }
        }
        self.progress += 1;
        Ok(())
    }

    /// Sets a modifier that the text leaves out. An operand may still change it, as `v1.h` does.
    #[inline]
    fn default(&mut self, slot: &Slot, key: Key) -> Result<(), ErrorKind> {
        let words = &mut self.instruction.words;
        match (*slot, key.spelling().2) {
            (Slot::Word(_), _) | (_, Presence::Required) => {
                return Err(ErrorKind::MissingModifier(key.spelling().0));
            }
            (Slot::Hint(_, field), _) if words.get(field) != 0 => {
                return Err(ErrorKind::MissingModifier("th:TH_ATOMIC_RETURN"));
            }
            (Slot::Modifier(_, field), Presence::Always(value) | Presence::Unless(value)) => {
                words.set(field, value.into());
            }
            (Slot::Dpp8Fi(field), _) => words.set(field, 1),
            (Slot::Bits(_, positions, 1..), _) => {
                positions
                    .iter()
                    .filter(|&&at| at != NONE)
                    .for_each(|&at| words.set(Field::bit(at), 1));
            }
            _ => {}
        }
        Ok(())
    }

    fn modifier(
        &mut self,
        form: &Form,
        slot: &Slot,
        given: &Given,
        statement: &Statement,
    ) -> Result<(), ErrorKind> {
        let value = given.value;
        match *slot {
            Slot::Word(_) if value == 0 => Err(ErrorKind::WrongModifier),
            Slot::Modifier(Key::DppCtrl, _)
                if !dpp::is_valid(value as u32, self.instruction.isa, form) =>
            {
                Err(ErrorKind::Restricted("a 64-bit operation can only broadcast in a row"))
            }
            Slot::Modifier(_, field) => self.put(field, fit(value, field, false)?),
            Slot::Offset(kind, _) if kind != OffsetKind::Swizzle && !given.word.is_empty() => {
                Err(ErrorKind::WrongModifier)
            }
            Slot::Offset(kind, field) => {
                let signed = matches!(kind, OffsetKind::Signed | OffsetKind::Scalar);
                self.put(field, fit(value, field, signed)?)
            }
            Slot::Dpp8Fi(field) => self.put(field, fit(value, Field::bit(0), false)? + 1),
            Slot::Hint(traffic, field) => {
                let scope = statement.modifier(Key::Scope).map_or(0, |scope| scope.value as i32);
                self.put(field, fit(traffic.hint(given.word, scope)?.into(), field, false)?)?;
                if form.fits(&self.instruction.words) { Ok(()) } else { Err(ErrorKind::Conflict) }
            }
            Slot::Bits(key, positions, _) => {
                let mut rest = value;
                for (index, &at) in positions.iter().enumerate().filter(|(_, at)| **at != NONE) {
                    self.put(Field::bit(at), (value >> index & 1) as u32)?;
                    rest &= !(1 << index);
                }
                // An accumulation has no bit for its third source, which is its result.
                if key == Key::OpSel && value >> 2 == 3 {
                    rest &= !4;
                }
                // Ones are the default of `op_sel_hi`, also for sources that do not exist.
                if rest == 0 || key == Key::OpSelHi { Ok(()) } else { Err(ErrorKind::OutOfRange) }
            }
            _ => Ok(()),
        }
    }
}
