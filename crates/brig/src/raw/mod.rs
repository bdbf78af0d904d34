//! The fields of each kind of entry, viewed where they lie.
//!
//! A record starts after the size and kind of its entry, and an instruction's format after its
//! [`InstructionBase`]. Reserved bytes at the end are left out. The getters check nothing: an
//! offset is checked when a [`Module`](crate::Module) follows it.

mod directive;
mod header;
mod instruction;
mod operand;

pub use directive::*;
pub use header::*;
pub use instruction::*;
pub use operand::*;
