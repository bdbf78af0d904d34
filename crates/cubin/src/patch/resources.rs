//! Registers, barriers and the CTAID.z flag, in each place where a cubin has them.

use elf_sections::{SectionFlags, SectionType};

use super::records::{Record, Records};
use super::{Change, Job, MAX_BARRIERS, MAX_REGISTERS, Patch, PatchError};
use crate::editor::text_of_capsule;
use crate::file::{SECTION_CAPSULE, SECTION_INFO};
use crate::{AttributeCode, Value, multiprocessor};

const SECTION_MERCURY_INFO: SectionType = SectionType(0x7000_0083);
/// Where the flags of a section of code have the number of barriers.
const BARRIER_BITS: u64 = 0x1f << 20;

impl Job<'_> {
    pub(super) fn set_resources(&mut self, patch: &Patch<'_>) -> Result<(), PatchError> {
        let check_lowering = |what, old, new| match patch.code {
            None if new < old => Err(PatchError::Lowered { what, old, new }),
            _ => Ok(()),
        };
        let old = self.kernel.registers().unwrap_or(0);
        if let Some(new) = patch.registers.filter(|&new| Some(new) != self.kernel.registers()) {
            if !(1..=MAX_REGISTERS).contains(&new) {
                return Err(PatchError::Registers(new));
            }
            check_lowering("registers", old, new)?;
            self.changes.push(Change::Registers { old, new });
            self.set_registers(new)?;
            self.keep_within_limits(old, new)?;
        }
        let old = self.kernel.barriers();
        if let Some(new) = patch.barriers.filter(|&new| new != old) {
            if new > MAX_BARRIERS {
                return Err(PatchError::Barriers(new));
            }
            check_lowering("barriers", old, new)?;
            self.changes.push(Change::Barriers { old, new });
            self.set_barriers(new)?;
        }
        Ok(())
    }

    fn set_registers(&mut self, count: u32) -> Result<(), PatchError> {
        let own = (SECTION_INFO, self.kernel.function().symbol().index());
        let mercury = self.capsule().map(|(_, symbol)| (SECTION_MERCURY_INFO, symbol));
        let mut has_attribute = false;
        for (kind, symbol) in [own].into_iter().chain(mercury) {
            let Some(section) = self.cubin.find_section(kind, 0) else { continue };
            let mut records = Records::read(&self.editor, section.index())?;
            for record in records.list.iter_mut().filter(|it| it.code() == AttributeCode::REGCOUNT)
            {
                if matches!(record.value(), Value::OfSymbol { symbol: it, .. } if it == symbol) {
                    *record = Record::words(AttributeCode::REGCOUNT, &[symbol, count])?;
                    has_attribute |= kind == SECTION_INFO;
                }
            }
            records.write(&mut self.editor)?;
        }
        let info = &mut self.editor.header_mut(self.text)?.info;
        if *info >> 24 != 0 || !has_attribute {
            *info = *info & 0x00ff_ffff | count << 24;
        }
        Ok(())
    }

    /// Raises the compiler's limit to the new count, and compares that with the launch bounds.
    fn keep_within_limits(&mut self, old: u32, registers: u32) -> Result<(), PatchError> {
        use AttributeCode as Code;
        if let Some(Value::Number(limit)) = self.kernel.attribute(Code::MAXREG_COUNT)
            && limit < registers
        {
            self.changes.push(Change::RegisterLimit { old: limit, new: registers });
            self.set_in_both(
                Code::MAXREG_COUNT,
                Some(Record::half(Code::MAXREG_COUNT, registers as u16)),
            )?;
        }
        let threads = |code| match self.kernel.attribute(code) {
            Some(Value::Dimensions([x, y, z])) => Some(x.saturating_mul(y).saturating_mul(z)),
            _ => None,
        };
        let hardware = self.cubin.sm()?.multiprocessor().unwrap_or(&multiprocessor::USUAL);
        let room = hardware.largest_block(registers);
        if let Some(threads) = threads(Code::REQNTID).filter(|&threads| threads > room) {
            return Err(PatchError::BlockTooLarge { threads, registers, room });
        }
        if let Some(old) =
            threads(Code::MAX_THREADS).map(|bound| bound.min(hardware.largest_block(old)))
            && old > room
        {
            self.changes.push(Change::LargestBlock { old, new: room });
        }
        Ok(())
    }

    fn set_barriers(&mut self, count: u32) -> Result<(), PatchError> {
        const CODE: AttributeCode = AttributeCode::NUM_BARRIERS;
        let is_old = self.cubin.abi() < 8;
        let flags = &mut self.editor.header_mut(self.text)?.flags;
        if is_old || flags.bits() & BARRIER_BITS != 0 {
            *flags = SectionFlags::from_bits_retain(
                flags.bits() & !BARRIER_BITS | u64::from(count) << 20,
            );
        }
        if !is_old || self.own.get(CODE).is_some() {
            self.set_in_both(CODE, (count != 0).then(|| Record::byte(CODE, count as u8)))?;
        }
        Ok(())
    }

    pub(super) fn set_ctaid_z(&mut self, is_used: bool) -> Result<(), PatchError> {
        const CODE: AttributeCode = AttributeCode::CTAIDZ_USED;
        if self.own.get(CODE).is_some() != is_used {
            self.changes.push(Change::CtaidZ(is_used));
            self.set_in_both(CODE, is_used.then(|| Record::flag(CODE)))?;
        }
        Ok(())
    }

    /// Sets an attribute of the kernel, and of its Mercury copy.
    fn set_in_both(
        &mut self,
        code: AttributeCode,
        record: Option<Record>,
    ) -> Result<(), PatchError> {
        let info = self
            .capsule()
            .and_then(|(index, _)| self.cubin.find_section(SECTION_MERCURY_INFO, index));
        if let Some(info) = info {
            let mut records = Records::read(&self.editor, info.index())?;
            records.set(code, record.clone());
            records.write(&mut self.editor)?;
        }
        self.own.set(code, record);
        Ok(())
    }

    /// The index of the section with the kernel's Mercury copy, and that of its symbol there.
    pub(super) fn capsule(&self) -> Option<(u32, u32)> {
        let mut capsules =
            self.cubin.elf().sections().filter(|it| it.header().kind == SECTION_CAPSULE);
        let capsule = capsules.find(|it| text_of_capsule(it) == Some(self.text))?;
        Some((capsule.index(), capsule.header().info & 0x00ff_ffff))
    }
}
