//! A loaded kernel or function.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::index::{Indexed, Named};
use super::storage::{Extent, Extents};
use crate::definitions::Names;
use crate::{
    CodeOffset, Error, Executable, Instruction, Item, Modifier, Registers, Segment, StorageMap,
    Symbol, SymbolScope, raw,
};

/// A dispatch passes a multiple of this many bytes of arguments, aligned to at least this.
const KERNARG_GRANULE: u64 = 16;

/// A kernel or a function with a body, with its storage laid out and its labels resolved.
#[derive(Clone, Debug)]
pub struct Routine<'a> {
    executable: Executable<'a>,
    storage: StorageMap<'a>,
    instructions: Vec<(CodeOffset, Instruction<'a>)>,
    labels: Indexed<Label<'a>>,
    call_arguments_size: u64,
}

/// The target of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label<'a> {
    /// Its name, with the `@`.
    pub name: &'a [u8],
    /// The index of the instruction after it; at the end of the body, the number of instructions.
    pub instruction: usize,
    /// Where its directive is, which is how a branch refers to it.
    pub directive: CodeOffset,
}

impl Named for Label<'_> {
    fn stored_name(&self) -> &[u8] {
        self.name
    }
}

impl Named for Routine<'_> {
    fn stored_name(&self) -> &[u8] {
        self.executable.name()
    }
}

/// What the routines of a module share while they are loaded.
pub(super) struct Shared<'a> {
    pub(super) names: Names<'a>,
    pub(super) storage: Arc<StorageMap<'a>>,
    /// Global and readonly variables outlive a dispatch, so no two routines' may overlap.
    pub(super) lasting: Extents,
}

/// The storage of one routine, as far as it is laid out.
struct Layout<'s, 'a> {
    shared: &'s mut Shared<'a>,
    executable: &'s Executable<'a>,
    symbols: Vec<Symbol<'a>>,
    extents: Extents,
    arg_block: Option<Extent>,
}

impl<'a> Layout<'_, 'a> {
    fn add(
        &mut self,
        scope: SymbolScope,
        (at, variable): (CodeOffset, &'a raw::Variable),
    ) -> Result<(), Error> {
        let locate = |problem| self.executable.module.code.error(at.0, problem);
        let name = self.shared.names.read(at, variable.name())?;
        let mut symbol = Symbol::new(name, scope, at, variable).map_err(locate)?;
        let segment = symbol.segment;
        match (segment, &mut self.arg_block) {
            (Segment::ARG, Some(block)) => {
                symbol.scope = SymbolScope::ArgBlock;
                block.place(&mut symbol)
            }
            (Segment::GLOBAL | Segment::READONLY, _) => {
                let extent = self.shared.lasting.entry(segment).or_default();
                extent.place(&mut symbol).inspect(|()| _ = self.extents.insert(segment, *extent))
            }
            _ => (self.extents.entry(segment))
                .or_insert_with(|| self.shared.storage.extent(segment))
                .place(&mut symbol),
        }
        .map_err(locate)?;
        self.symbols.push(symbol);
        Ok(())
    }
}

impl<'a> Routine<'a> {
    pub(super) fn load(executable: Executable<'a>, shared: &mut Shared<'a>) -> Result<Self, Error> {
        let outer = Some(Arc::clone(&shared.storage));
        let (symbols, extents) = Default::default();
        let mut layout =
            Layout { shared, executable: &executable, symbols, extents, arg_block: None };
        executable.outputs().try_for_each(|it| layout.add(SymbolScope::Output, it?))?;
        executable.inputs().try_for_each(|it| layout.add(SymbolScope::Input, it?))?;

        let (mut instructions, mut labels, mut call_arguments_size) = (Vec::new(), Vec::new(), 0);
        for entry in executable.body() {
            let entry = entry?;
            let directive = entry.offset();
            match entry.item() {
                Item::Instruction(instruction) => instructions.push((directive, instruction)),
                Item::Label(label) => {
                    let name = layout.shared.names.read(directive, label.text())?;
                    labels.push(Label { name, instruction: instructions.len(), directive });
                }
                Item::Variable(variable) if variable.modifier().contains(Modifier::DEFINITION) => {
                    layout.add(SymbolScope::Body, (directive, variable))?;
                }
                Item::ArgBlockStart => layout.arg_block = Some(Extent::default()),
                Item::ArgBlockEnd => {
                    let block = layout.arg_block.take().unwrap_or_default();
                    call_arguments_size = block.size.max(call_arguments_size);
                }
                _ => {}
            }
        }
        let storage = StorageMap::new(layout.symbols, &[], layout.extents, outer);
        let labels = Indexed::new(labels);
        Ok(Self { executable, storage, instructions, labels, call_arguments_size })
    }

    /// Its name without the `&`.
    pub fn name(&self) -> &'a [u8] {
        self.executable.bare_name()
    }

    /// Its view in the module, which has its entries and its bytes.
    pub fn executable(&self) -> &Executable<'a> {
        &self.executable
    }

    /// Its arguments and variables, on top of the module's.
    ///
    /// The sizes leave out the frames of the functions that it calls, and `alloca`.
    pub fn storage(&self) -> &StorageMap<'a> {
        &self.storage
    }

    /// Its output arguments. A kernel has none.
    pub fn outputs(&self) -> &[Symbol<'a>] {
        &self.storage.symbols()[..self.executable.raw().output_count().into()]
    }

    /// Its input arguments.
    pub fn inputs(&self) -> &[Symbol<'a>] {
        &self.storage.symbols()[self.outputs().len()..]
            [..self.executable.raw().input_count().into()]
    }

    /// The bytes that a dispatch must provide for a kernel's arguments: a multiple of 16.
    pub fn kernarg_segment_size(&self) -> u64 {
        let size = self.storage.size(Segment::KERNARG);
        size.checked_next_multiple_of(KERNARG_GRANULE).unwrap_or(size)
    }

    /// The alignment of those bytes: 16, or more if an argument asks for more.
    pub fn kernarg_segment_align(&self) -> u64 {
        self.storage.align(Segment::KERNARG).max(KERNARG_GRANULE)
    }

    /// The size of the largest arg block among its calls.
    pub fn call_arguments_size(&self) -> u64 {
        self.call_arguments_size
    }

    /// Its instructions, each with its place, so that a program counter can index them.
    pub fn instructions(&self) -> &[(CodeOffset, Instruction<'a>)] {
        &self.instructions
    }

    /// Its labels, in order.
    pub fn labels(&self) -> &[Label<'a>] {
        &self.labels
    }

    /// The label with this name, with or without the `@`.
    pub fn label(&self, name: impl AsRef<[u8]>) -> Option<&Label<'a>> {
        self.labels.named(name.as_ref())
    }

    /// The label that a branch refers to.
    pub fn label_at(&self, directive: CodeOffset) -> Option<&Label<'a>> {
        let index = self.labels.binary_search_by_key(&directive, |it| it.directive).ok()?;
        Some(&self.labels[index])
    }

    /// Counts its registers, by reading every operand of its body.
    pub fn registers(&self) -> Result<Registers, Error> {
        self.executable.registers()
    }
}
