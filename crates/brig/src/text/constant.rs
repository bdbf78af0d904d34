//! Constants: numbers, arrays, aggregates, images and samplers.

use byteorder::{ByteOrder, LE};

use super::buffer::Buffer;
use super::{Printer, Result};
use crate::limits::MAX_CONSTANT_DEPTH;
use crate::{Operand, OperandOffset, Problem, Type, raw};

impl Printer<'_, '_> {
    pub(super) fn constant(&mut self, constant: &raw::ConstantBytes) -> Result {
        let (ty, bytes) = (constant.ty(), self.module.data(constant.bytes())?);
        let (element, size) = match (ty.element(), ty.element_size()) {
            // HSAIL has no literal of 128 bits that is not packed.
            (Type::B128, _) => (Type::U8X16, 16),
            (element, Some(size)) => (element, size as usize),
            (_, None) => (Type::U8, 1),
        };
        if bytes.len() == size && !ty.is_array() {
            self.text.value(element, bytes);
            return Ok(());
        }
        if bytes.len() % size != 0 || (!ty.is_array() && ty.element_size().is_some()) {
            let problem = Problem::invalid("size of a constant of this type", bytes.len() as u64);
            return Err(self.module.data.error(constant.bytes().0, problem).into());
        }
        self.text.word(ty.element()).push("[](");
        self.join(bytes.chunks_exact(size), ", ", |printer, bytes| {
            printer.text.value(element, bytes);
            Ok(())
        })?;
        self.text.push(")");
        Ok(())
    }

    pub(super) fn constant_list(&mut self, at: OperandOffset, list: &raw::ConstantList) -> Result {
        if self.depth == MAX_CONSTANT_DEPTH {
            let problem = Problem::TooDeep { limit: MAX_CONSTANT_DEPTH };
            return Err(self.module.operands.error(at.0, problem).into());
        }
        let elements = self.module.operand_list(list.elements())?;
        let (is_aggregate, is_long) = (list.ty() == Type::NONE, elements.len() > 1);
        self.text.word(list.ty().element()).push(if is_aggregate { "{" } else { "[](" });
        self.depth += 1;
        self.join(elements.iter(), ", ", |printer, at| {
            if is_long {
                printer.text.push("\n").indent(printer.indent + 1);
            }
            printer.typed_operand(at, &[])
        })?;
        self.depth -= 1;
        self.text.push_if(is_long, "\n");
        if is_aggregate {
            self.text.push("}")
        } else {
            self.text.indent(self.indent).push(")")
        };
        Ok(())
    }

    /// An operand that has no instruction to give it a type: a plain number is wrapped in its
    /// own, unless that is one of the `implied`.
    pub(super) fn typed_operand(&mut self, at: OperandOffset, implied: &[Type]) -> Result {
        match self.module.operand(at)? {
            Operand::ConstantBytes(it)
                if (Type::U8..=Type::B128).contains(&it.ty()) && !implied.contains(&it.ty()) =>
            {
                self.text.word(it.ty()).push("(");
                self.constant(it)?;
                self.text.push(")");
                Ok(())
            }
            _ => self.operand(at),
        }
    }

    /// An operand of a control directive, whose grammar has no minus sign.
    pub(super) fn control_operand(&mut self, at: OperandOffset) -> Result {
        if let Operand::ConstantBytes(it) = self.module.operand(at)?
            && let bytes = self.module.data(it.bytes())?
            && let (Type::U32, 4) | (Type::U64, 8) = (it.ty(), bytes.len())
            && LE::read_int(bytes, bytes.len()) < 0
        {
            self.text.push("0x").hex(LE::read_uint(bytes, bytes.len()), 0);
            return Ok(());
        }
        self.operand(at)
    }
}

impl Buffer {
    /// One element, whose `bytes` have the size of its type.
    fn value(&mut self, ty: Type, bytes: &[u8]) -> &mut Self {
        if let (true, Some(size)) = (ty.is_packed(), ty.lane().element_size()) {
            self.word(ty).push("(");
            for (index, lane) in bytes.rchunks_exact(size as usize).enumerate() {
                self.push_if(index > 0, ",").value(ty.lane(), lane);
            }
            return self.push(")");
        }
        let (bits, signed) = (LE::read_uint(bytes, bytes.len()), LE::read_int(bytes, bytes.len()));
        match ty {
            Type::B1 => self.decimal(bits & 1),
            Type::U8 | Type::B8 => self.decimal(bits),
            Type::F16 => self.push("0H").hex(bits, 4),
            Type::F32 => self.push("0F").hex(bits, 8),
            Type::F64 => self.push("0D").hex(bits, 16),
            Type::SIG32 | Type::SIG64 => self.word(ty).push("(").value(Type::U64, bytes).push(")"),
            _ if reads_as_decimal(signed, bytes.len()) => self.decimal(signed),
            _ => self.push("0x").hex(bits, 0),
        }
    }

    pub(super) fn image(&mut self, image: &raw::ConstantImage) {
        self.word(image.ty()).push("(geometry = ").word(image.geometry());
        let sizes = [
            (", width = ", image.width()),
            (", height = ", image.height()),
            (", depth = ", image.depth()),
            (", array = ", image.array()),
        ];
        for (key, size) in sizes.into_iter().filter(|&(_, size)| size != 0) {
            self.push(key).decimal(size);
        }
        self.push(", channel_type = ").word(image.channel_type());
        self.push(", channel_order = ").word(image.channel_order()).push(")");
    }

    pub(super) fn sampler(&mut self, sampler: &raw::ConstantSampler) {
        self.word(sampler.ty()).push("(coord = ").word(sampler.coordinates());
        self.push(", filter = ").word(sampler.filter());
        self.push(", addressing = ").word(sampler.addressing()).push(")");
    }
}

/// `HSAILasm`'s choice between decimal and hexadecimal, for an integer of `size` bytes: small and
/// round numbers are decimal, and so is the most negative.
fn reads_as_decimal(value: i64, size: usize) -> bool {
    let magnitude = value.unsigned_abs();
    if magnitude.is_power_of_two() {
        return magnitude <= 8192 || magnitude == 1 << (8 * size - 1);
    }
    let mut prefixes =
        core::iter::successors(Some(magnitude), |&it| (it >= 10_000).then_some(it / 10));
    magnitude <= 256 || prefixes.any(|it| it % 1000 == 0)
}
