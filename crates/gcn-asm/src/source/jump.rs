//! Finding jumps to a sum, as through a table of distances, which no label can stand for.

use super::SourceError;
use super::counter::{ends_block, registers, written};
use crate::{Class, Instruction, Register, RegisterFile};

/// A bit for each SGPR that, since the last branch, was last written by a 64-bit addition that is
/// not understood.
#[derive(Default)]
pub(super) struct Sums(u128);

impl Sums {
    /// `is_understood` says that the instruction completes an address which has a name.
    pub(super) fn follow(
        &mut self,
        instruction: &Instruction,
        address: u64,
        is_understood: bool,
    ) -> Result<(), SourceError> {
        let written = || written(instruction).fold(0, |all, it| all | bits(it));
        match instruction.mnemonic() {
            "s_addc_u32" | "s_add_co_ci_u32" | "s_subb_u32" | "s_sub_co_ci_u32"
            | "s_add_nc_u64" | "s_sub_nc_u64"
                if !is_understood =>
            {
                self.0 |= written()
            }
            _ if self.0 == 0 => {}
            "s_setpc_b64" | "s_set_pc_i64" | "s_swappc_b64" | "s_swap_pc_i64"
                if registers(instruction).last().is_some_and(|it| bits(it) & self.0 != 0) =>
            {
                return Err(SourceError::ComputedJump(address));
            }
            _ if ends_block(instruction) => self.0 = 0,
            mnemonic
                if matches!(instruction.class(), Class::ScalarAlu | Class::ScalarMemory)
                    || mnemonic.starts_with("v_read") =>
            {
                self.0 &= !written();
            }
            _ => {}
        }
        Ok(())
    }
}

fn bits(register: Register) -> u128 {
    match register.file {
        RegisterFile::Scalar => ((1 << register.count) - 1) << register.first,
        _ => 0,
    }
}
