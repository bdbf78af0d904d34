//! The rules of the hardware that span several operands, or that no field's width expresses.

mod ports;

pub(crate) use ports::banks;
use ports::constant_bus;

use crate::error::{Error, ErrorKind, Span};
use crate::form::{Form, OffsetKind, Slot, Variant, traits};
use crate::isa::Generation::*;
use crate::key::Key;
use crate::parse::Statement;
use crate::place::{Place, Value, accepts};
use crate::tables::mnemonics::Mnemonic::*;
use crate::{Access, Class, Encoding, Immediate, Instruction, Register, RegisterFile, Special};

pub(crate) fn check(instruction: &Instruction, statements: &[&Statement]) -> Result<(), Error> {
    let [statement, ..] = statements else { return Ok(()) };
    let subject = Subject { instruction, form: instruction.form(), statement };
    match subject.form.class {
        Class::VectorAlu | Class::Interpolation => {
            constant_bus(instruction, statements)?;
            subject.vector()
        }
        Class::Matrix => constant_bus(instruction, statements).and_then(|()| subject.matrix()),
        Class::ScalarMemory => subject.scalar_memory(),
        Class::VectorMemory => subject.vector_memory(),
        Class::Image => subject.image(),
        _ => subject.scalar(),
    }
}

/// Where a form's operand is in the text.
fn span_of(form: &Form, statement: &Statement, index: usize) -> Span {
    let omitted = form.operands().len() - statement.arguments().len();
    let implied = form
        .operands()
        .iter()
        .take(index)
        .filter(|slot| matches!(slot, Slot::Value(it) if it.is_implied()));
    let argument = statement.arguments().get(index - implied.count().min(omitted));
    argument.map_or(statement.span, |argument| argument.span)
}

struct Subject<'a> {
    instruction: &'a Instruction,
    form: &'static Form,
    statement: &'a Statement<'a>,
}

impl Subject<'_> {
    fn register(&self, index: usize) -> Option<Register> {
        match self.place(index)?.value(self.instruction) {
            Value::Register(register) => Some(register),
            Value::Constant(_) => None,
        }
    }

    fn place(&self, index: usize) -> Option<&'static Place> {
        match self.form.operands().get(index)? {
            Slot::Value(place) => Some(place),
            _ => None,
        }
    }

    fn is_in(&self, index: usize, file: RegisterFile) -> bool {
        self.register(index).is_some_and(|register| register.file == file)
    }

    /// The value that the text gives a modifier, or 0.
    fn given(&self, key: Key) -> i64 {
        self.statement.modifier(key).map_or(0, |given| given.value)
    }

    fn forbid_operand(&self, broken: bool, index: usize, rule: &'static str) -> Result<(), Error> {
        if broken {
            Err(span_of(self.form, self.statement, index).error(ErrorKind::Restricted(rule)))
        } else {
            Ok(())
        }
    }

    fn forbid_modifier(&self, broken: bool, key: Key, rule: &'static str) -> Result<(), Error> {
        let span = || self.statement.modifier(key).map_or(self.statement.span, |given| given.span);
        if broken { Err(span().error(ErrorKind::Restricted(rule))) } else { Ok(()) }
    }

    fn scalar(&self) -> Result<(), Error> {
        let waits = self.form.class == Class::Wait && self.form.encoding == Encoding::Sopk;
        let on_register = waits
            && self.instruction.isa.generation >= Gfx11
            && !self.is_in(0, RegisterFile::Special(Special::Null));
        self.forbid_operand(on_register, 0, "the register must be `null`")
    }

    fn vector(&self) -> Result<(), Error> {
        let (isa, form) = (self.instruction.isa, self.form);
        let first_source = form
            .operands()
            .iter()
            .position(|slot| matches!(slot, Slot::Value(it) if it.access == Access::Read))
            .unwrap_or(0);
        for (index, slot) in form.operands().iter().enumerate() {
            let Slot::Value(place) = slot else { continue };
            if place.accepts & accepts::LDS_DIRECT != 0
                && place.code(&self.instruction.words) == 254
            {
                let misplaced = index != first_source || form.is(traits::REVERSED);
                self.forbid_operand(misplaced, index, "`src_lds_direct` cannot be this source")?;
            }
        }
        let is_vgpr =
            |index| self.place(index).is_none() || self.is_in(index, RegisterFile::Vector);
        match self.instruction.first.mnemonic {
            v_movrels_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 => {
                self.forbid_operand(!is_vgpr(1), 1, "the source must be a VGPR")?;
            }
            v_mac_f16 | v_mac_f32 if form.variant == Variant::Sdwa => {
                let whole = self.instruction.modifier(Key::DstSel) == 6;
                self.forbid_modifier(!whole, Key::DstSel, "an accumulation writes a whole dword")?;
            }
            v_accvgpr_write_b32 if isa.is_gfx908() => {
                self.forbid_operand(
                    !is_vgpr(1)
                        && self.register(1).is_some()
                        && !self.is_in(1, RegisterFile::Special(Special::LdsDirect)),
                    1,
                    "the source must be a VGPR or an inline constant",
                )?;
            }
            v_pk_add_f32 | v_pk_mul_f32 | v_pk_fma_f32 if isa.generation >= Gfx12 => {
                let selected =
                    self.instruction.modifier(Key::OpSel) | self.instruction.modifier(Key::OpSelHi);
                for index in (1..4).filter(|index| selected >> (index - 1) & 1 != 0) {
                    let is_scalar = self.is_in(index, RegisterFile::Scalar);
                    self.forbid_operand(
                        is_scalar,
                        index,
                        "a scalar source needs 0 in `op_sel` and `op_sel_hi`",
                    )?;
                }
            }
            _ => {}
        }
        if form.variant == Variant::E64Dpp && !isa.since(Gfx11, 5) {
            self.forbid_operand(
                !is_vgpr(first_source + 1),
                first_source + 1,
                "the second source of DPP must be a VGPR",
            )?;
        }
        if form.is(traits::DOT) {
            let (selects, packed) = (self.given(Key::OpSel), form.encoding == Encoding::Vop3p);
            let halves = self.statement.modifier(Key::OpSelHi).is_some();
            let fixed = if packed {
                isa.is_cdna3() && (selects != 0 || halves)
            } else {
                isa.generation >= Gfx11 && selects & 3 != 0
            };
            self.forbid_modifier(
                fixed,
                Key::OpSel,
                "a dot product cannot select halves of these sources",
            )?;
        }
        Ok(())
    }

    fn matrix(&self) -> Result<(), Error> {
        let isa = self.instruction.isa;
        if isa.is_gfx908() {
            self.forbid_operand(
                self.register(3).is_none(),
                3,
                "on gfx908 the third source cannot be a constant",
            )?;
        }
        if let (Some(result), Some(addend), Gfx9) =
            (self.register(0), self.register(3), isa.generation)
        {
            let partly =
                result.count > 4 && addend.count > 1 && result != addend && result.overlaps(addend);
            self.forbid_operand(partly, 3, "the third source must not overlap the result in part")?;
        }
        Ok(())
    }

    fn scalar_memory(&self) -> Result<(), Error> {
        let offset =
            self.form.operands().iter().chain(self.form.modifiers()).find_map(|slot| match *slot {
                Slot::Immediate(Immediate::SignedOffset, field)
                | Slot::Offset(OffsetKind::Scalar, field) => {
                    Some(field.signed(self.instruction.words.get(field)))
                }
                _ => None,
            });
        let in_buffer = self.form.places().any(|place| place.shift == 1 && place.dwords == 4);
        let last = self.form.operands().len().saturating_sub(1);
        self.forbid_operand(
            in_buffer && offset < Some(0) && offset.is_some(),
            last,
            "an offset into a buffer cannot be negative",
        )
    }

    fn vector_memory(&self) -> Result<(), Error> {
        let (generation, offset) = (self.instruction.isa.generation, self.given(Key::Offset));
        let stores = || self.form.places().all(|place| !place.access.writes());
        self.forbid_modifier(
            self.given(Key::Tfe) != 0 && stores(),
            Key::Tfe,
            "a store cannot have `tfe`",
        )?;
        if self.given(Key::ScaleOffset) != 0 {
            let has = |low| self.form.places().any(|place| place.field.0 == low);
            let has_base = has(0) || self.instruction.mnemonic().starts_with("scratch");
            self.forbid_modifier(
                !has(64) || !has_base,
                Key::ScaleOffset,
                "only an offset in a VGPR can be scaled",
            )?;
        }
        let most = match (self.form.encoding, generation) {
            _ if offset == 0 => return Ok(()),
            (Encoding::Vbuffer, _) => 0x7f_ffff,
            (Encoding::Flat, Gfx12 | Gfx125) => return Ok(()),
            (Encoding::Flat, _)
                if self
                    .form
                    .modifiers()
                    .iter()
                    .any(|it| matches!(it, Slot::Offset(OffsetKind::Signed, _))) =>
            {
                return Ok(());
            }
            (Encoding::Flat, Gfx7 | Gfx8) => 0,
            (Encoding::Flat, Gfx10) => 0x7ff,
            _ => 0xfff,
        };
        self.forbid_modifier(
            !(0..=most).contains(&offset),
            Key::Offset,
            "the offset is out of range for this kind of access",
        )
    }

    fn image(&self) -> Result<(), Error> {
        let (name, dmask) = (self.instruction.mnemonic(), self.given(Key::Dmask));
        if self.form.is(traits::GATHER) {
            self.forbid_modifier(
                dmask.count_ones() != 1,
                Key::Dmask,
                "a gather needs exactly one bit in `dmask`",
            )?;
        }
        if name.contains("atomic") {
            let masks: &[_] = if name.ends_with("cmpswap") { &[3, 15] } else { &[1, 3] };
            self.forbid_modifier(
                !masks.contains(&dmask),
                Key::Dmask,
                "`dmask` must cover the data of the atomic",
            )?;
        }
        self.forbid_modifier(
            name.contains("msaa") && self.given(Key::Dim) < 6,
            Key::Dim,
            "`dim` must be one with several samples",
        )
    }
}
