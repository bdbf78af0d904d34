//! Changes one kernel of a cubin: its code, its registers, its barriers and its marked instructions.
//!
//! ```
//! use cubin::Cubin;
//! use cubin::patch::Patch;
//!
//! # let path = "../../fixtures/nvidia/sm_86.cubin";
//! let file = std::fs::read(path)?;
//! let patched = Cubin::parse(&file)?.patch("saxpy", &Patch::new().registers(64).barriers(2))?;
//! assert_eq!(patched.changes[1].to_string(), "barriers: 0 -> 2");
//!
//! let bytes = patched.bytes.to_vec();
//! assert_eq!(Cubin::parse(&bytes)?.kernel("saxpy")?.unwrap().registers(), Some(64));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! New code is compared with the old, to find where each instruction went. Relocations, symbols
//! and attributes that point into the code follow their instructions, and a patch is refused if one
//! of them cannot. The branches inside the new code are for its author to get right.

mod code;
mod isa;
mod moves;
mod offsets;
mod records;
mod report;
mod resources;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use elf_sections::edit::Editor;
use elf_sections::{Section, SectionType};

use self::isa::Isa;
use self::records::Records;
pub use self::report::{Change, PatchError, Patched};
use crate::file::SECTION_INFO;
use crate::{AttributeCode, Cubin, Kernel};

/// The most registers that a thread can have.
pub const MAX_REGISTERS: u32 = 255;
/// The most barriers that a block can have.
pub const MAX_BARRIERS: u32 = 16;

/// What to change in a kernel. All that is not set stays, or follows the new code.
#[derive(Clone, Debug, Default)]
pub struct Patch<'a> {
    code: Option<&'a [u8]>,
    registers: Option<u32>,
    barriers: Option<u32>,
    offsets: BTreeMap<AttributeCode, Vec<u32>>,
    ctaid_z: Option<bool>,
    may_drop_mercury: bool,
}

impl<'a> Patch<'a> {
    /// A patch that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// New contents for the kernel's whole section, as [`Function::code`](crate::Function::code)
    /// gives it: a multiple of 64 bytes up to `sm_62`, and of 128 from `sm_70`.
    pub fn code(self, code: &'a [u8]) -> Self {
        Self { code: Some(code), ..self }
    }

    /// Registers for each thread, from 1 to 255. Fewer than before needs new code.
    pub fn registers(self, count: u32) -> Self {
        Self { registers: Some(count), ..self }
    }

    /// Barriers, from 0 to 16. Fewer than before needs new code.
    pub fn barriers(self, count: u32) -> Self {
        Self { barriers: Some(count), ..self }
    }

    /// Where the `EXIT` instructions are. Without this, they are looked for in new code.
    pub fn exit_offsets(self, offsets: impl Into<Vec<u32>>) -> Self {
        self.offsets(AttributeCode::EXIT_INSTR_OFFSETS, offsets)
    }

    /// Where the instructions are that read the block's index, which cubins up to `sm_62` record.
    /// Without this, they are looked for in new code.
    pub fn ctaid_offsets(self, offsets: impl Into<Vec<u32>>) -> Self {
        self.offsets(AttributeCode::S2RCTAID_INSTR_OFFSETS, offsets)
    }

    /// Sets any attribute that is a list of offsets. With no offsets it removes the attribute, which
    /// may then be any that points into the code, or an unknown one.
    pub fn offsets(mut self, attribute: AttributeCode, offsets: impl Into<Vec<u32>>) -> Self {
        self.offsets.insert(attribute, offsets.into());
        self
    }

    /// Whether the kernel reads `blockIdx.z`. Without this, it is set if new code starts to.
    pub fn ctaid_z(self, is_used: bool) -> Self {
        Self { ctaid_z: Some(is_used), ..self }
    }

    /// Whether new code may remove the cubin's Mercury sections.
    ///
    /// From `sm_100`, a cubin has a second, opaque copy of each function, from which a driver can
    /// make code for other GPUs of the family. It cannot be updated, so new code needs this.
    pub fn drop_mercury(self, is_allowed: bool) -> Self {
        Self { may_drop_mercury: is_allowed, ..self }
    }
}

impl<'a> Cubin<'a> {
    /// The cubin with one kernel changed, and a report of the changes. The kernel is named as the
    /// file names it. A patch that changes nothing gives the same bytes.
    pub fn patch(
        &self,
        kernel: impl AsRef<[u8]>,
        patch: &Patch<'a>,
    ) -> Result<Patched<'a>, PatchError> {
        let sm = self.sm()?;
        let isa = Isa::of(sm).ok_or(PatchError::TooOld(sm))?;
        let kernel = self.kernel(kernel)?.ok_or(PatchError::NoSuchKernel)?;
        let text = kernel.function().section;
        let info = self.find_section(SECTION_INFO, text).ok_or(PatchError::NoAttributes)?;
        let editor = self.editor()?;
        let own = Records::read(&editor, info.index())?;
        let mut job = Job { cubin: *self, kernel, text, isa, editor, own, changes: Vec::new() };

        let moves = job.set_code(patch)?;
        job.set_resources(patch)?;
        job.set_offsets(patch, moves.as_ref())?;
        job.own.write(&mut job.editor)?;
        Ok(Patched { bytes: self.finish(job.editor)?, changes: job.changes })
    }

    /// The first section of a type whose `sh_info` is `info`.
    fn find_section(&self, kind: SectionType, info: u32) -> Option<Section<'a>> {
        self.elf().sections().find(|it| it.header().kind == kind && it.header().info == info)
    }
}

/// A patch that is under way.
struct Job<'a> {
    cubin: Cubin<'a>,
    /// The kernel as it was.
    kernel: Kernel<'a>,
    /// The index of its code's section.
    text: u32,
    isa: Isa,
    editor: Editor<'a>,
    /// Its own attributes, which are written back at the end.
    own: Records,
    changes: Vec<Change>,
}
