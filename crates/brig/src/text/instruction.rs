//! Mnemonics and the order of operands.

use super::buffer::Buffer;
use super::{Printer, Result};
use crate::{
    Alignment, Format, Instruction, List, Opcode, Operand, OperandOffset, Problem, Round, Width,
};

type Operands<'a> = List<'a, OperandOffset>;

impl<'a> Printer<'a, '_> {
    pub(super) fn instruction(&mut self, instruction: Instruction<'a>) -> Result {
        let opcode = instruction.opcode();
        let operands = self.module.short_list(instruction.operands())?;
        self.text.word(opcode);
        if let Some(at) = opcode.vector_operand().and_then(|index| operands.get(index))
            && let Operand::Vector(vector) = self.module.operand(at)?
        {
            self.text.push("_v").decimal(self.module.short_list(vector.elements())?.len());
        }
        self.text.modifiers(instruction).push_if(!operands.is_empty(), "\t");
        match opcode {
            Opcode::CALL | Opcode::SCALL | Opcode::ICALL => self.in_order(operands, &[1, 0, 2])?,
            Opcode::SBR => self.in_order(operands, &[0])?,
            _ => self.join(operands.iter(), ", ", Self::operand)?,
        }
        self.text.push(";");
        Ok(())
    }

    /// The operands of a call or a switch: those in `order`, and then its possible targets.
    fn in_order(&mut self, operands: Operands<'a>, order: &[usize]) -> Result {
        self.join(order, " ", |printer, &index| {
            let missing =
                || printer.module.code.error(printer.at.0, Problem::missing("an operand"));
            printer.operand(operands.get(index).ok_or_else(missing)?)
        })?;
        for at in operands.iter().skip(order.len()) {
            self.text.push(" ");
            match self.module.operand(at)? {
                Operand::CodeList(targets) => self.names("[", targets, "]")?,
                _ => self.operand(at)?,
            }
        }
        Ok(())
    }
}

impl Buffer {
    /// All of a mnemonic that follows the opcode and the length of its vector.
    #[inline(always)]
    fn modifiers(&mut self, instruction: Instruction<'_>) -> &mut Self {
        let (opcode, ty) = (instruction.opcode(), instruction.ty());
        match instruction.format() {
            // AMD's extension stores a type or a segment in these, which their text leaves out.
            Format::Basic
                if matches!(
                    opcode,
                    Opcode::AMD_GCN_MADU
                        | Opcode::AMD_GCN_MADS
                        | Opcode::AMD_GCN_MQSAD4
                        | Opcode::AMD_GCN_REGION_ALLOC
                ) =>
            {
                self
            }
            Format::Address(_)
                if matches!(
                    opcode,
                    Opcode::AMD_GCN_ATOMIC_APPEND | Opcode::AMD_GCN_ATOMIC_CONSUME
                ) =>
            {
                self.suffix(ty)
            }
            Format::Address(it) | Format::Segment(it) => self.suffix(it.segment()).suffix(ty),
            Format::Atomic(it) => {
                self.suffix(it.operation()).suffix(it.segment());
                self.suffix(it.order()).suffix(it.scope()).equivalence(it.equivalence()).suffix(ty)
            }
            Format::Basic => self.suffix(ty),
            Format::Branch(it) => self.width(it.width(), opcode).suffix(ty),
            Format::Comparison(it) => {
                self.suffix(it.compare()).push_if(it.ftz(), "_ftz").suffix(it.pack());
                self.suffix(ty).suffix(it.source_type())
            }
            Format::Conversion(it) => {
                self.push_if(it.ftz(), "_ftz");
                if it.round() != Round::INT_ZERO {
                    self.suffix(it.round());
                }
                self.suffix(ty).suffix(it.source_type())
            }
            Format::Image(it) => {
                self.suffix(it.geometry()).equivalence(it.equivalence());
                self.suffix(ty).suffix(it.image_type()).suffix(it.coordinate_type())
            }
            Format::Lane(it) => self.width(it.width(), opcode).suffix(ty).suffix(it.source_type()),
            Format::Memory(it) => {
                if opcode != Opcode::ALLOCA {
                    self.suffix(it.segment());
                }
                self.align("_", it.align(), "").push_if(it.is_const(), "_const");
                self.equivalence(it.equivalence()).width(it.width(), opcode).suffix(ty)
            }
            Format::MemoryFence(it) => self.suffix(it.order()).suffix(it.global_scope()).suffix(ty),
            Format::Modified(it) => {
                self.push_if(it.ftz(), "_ftz").suffix(it.round()).suffix(it.pack()).suffix(ty)
            }
            Format::QueryImage(it) => {
                self.suffix(it.geometry()).suffix(it.query()).suffix(ty).suffix(it.image_type())
            }
            Format::QuerySampler(it) => self.suffix(it.query()).suffix(ty),
            Format::Queue(it) => self.suffix(it.segment()).suffix(it.order()).suffix(ty),
            Format::SegmentConversion(it) => {
                self.suffix(it.segment()).push_if(it.is_never_null(), "_nonull");
                self.suffix(ty).suffix(it.source_type())
            }
            Format::Signal(it) => {
                self.suffix(it.operation()).suffix(it.order()).suffix(ty).suffix(it.signal_type())
            }
            Format::SourceType(it) => self.suffix(ty).suffix(it.source_type()),
        }
    }

    fn equivalence(&mut self, class: u8) -> &mut Self {
        if class == 0 { self } else { self.push("_equiv(").decimal(class).push(")") }
    }

    fn width(&mut self, width: Width, opcode: Opcode) -> &mut Self {
        if width == opcode.default_width() || width == Width::NONE {
            return self;
        }
        self.push("_width(");
        match (width, width.work_items()) {
            (_, Some(count)) => self.decimal(count),
            (Width::WAVESIZE, _) => self.push("WAVESIZE"),
            (Width::ALL, _) => self.push("all"),
            _ => self.unknown("Width", &width),
        }
        .push(")")
    }

    /// `align(N)` between `before` and `after`, unless it asks for nothing.
    pub(super) fn align(&mut self, before: &str, align: Alignment, after: &str) -> &mut Self {
        match align.bytes() {
            Some(1) => self,
            None if align == Alignment::NONE => self,
            Some(bytes) => self.push(before).push("align(").decimal(bytes).push(")").push(after),
            None => self.push(before).unknown("Alignment", &align).push(after),
        }
    }
}
