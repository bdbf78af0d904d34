//! The loader: what a simulator or a finalizer needs before it runs a module.

mod data;
mod index;
mod routine;
mod storage;

use alloc::sync::Arc;
use alloc::vec::Vec;

use index::Indexed;
use routine::Shared;
pub use routine::{Label, Routine};
use storage::Extents;
pub use storage::{StorageMap, Symbol, SymbolScope};

use crate::definitions::{self, Names};
use crate::{CodeOffset, Error, Item, Kind, Modifier, Module};

/// A loaded module: its kernels and functions, and a place for each of its variables.
///
/// ```
/// use brig::{Module, Program, Segment};
///
/// # let file = std::fs::read("../../fixtures/brig/storage.brig")?;
/// let program = Program::load(Module::open(&file)?)?;
/// let kernel = program.kernel("&layout").ok_or("no such kernel")?;
/// assert_eq!(kernel.inputs()[1].offset, 8);
/// assert_eq!(kernel.storage().size(Segment::GROUP), 96);
///
/// let primes = kernel.storage().get("primes").ok_or("no such variable")?;
/// assert_eq!(program.readonly_data()?[primes.offset as usize], 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program<'a> {
    module: Module<'a>,
    storage: Arc<StorageMap<'a>>,
    kernels: Indexed<Routine<'a>>,
    functions: Indexed<Routine<'a>>,
}

impl<'a> Program<'a> {
    /// Walks the code section and lays out every variable. Operands are checked when they are read.
    ///
    /// # Errors
    ///
    /// If an entry is damaged or out of place, or a name at module level is defined twice.
    pub fn load(module: Module<'a>) -> Result<Self, Error> {
        definitions::check(&module)?;
        let mut names = Names::new(&module);
        // The module's variables come first, even those that are defined after a kernel.
        let storage = Arc::new(module_storage(&module, &mut names)?);
        let lasting = storage.extents.clone();
        let mut shared = Shared { names, storage, lasting };
        let (mut kernels, mut functions) = (Vec::new(), Vec::new());
        for executable in module.executables() {
            let executable = executable?;
            if executable.has_body() {
                let is_kernel = executable.kind() == Kind::KERNEL;
                let list = if is_kernel { &mut kernels } else { &mut functions };
                list.push(Routine::load(executable, &mut shared)?);
            }
        }
        let (kernels, functions) = (Indexed::new(kernels), Indexed::new(functions));
        Ok(Self { module, storage: shared.storage, kernels, functions })
    }

    /// The module, which reads the operands of instructions.
    pub fn module(&self) -> &Module<'a> {
        &self.module
    }

    /// The variables at module level.
    pub fn storage(&self) -> &StorageMap<'a> {
        &self.storage
    }

    /// The kernels that are defined, in file order.
    pub fn kernels(&self) -> &[Routine<'a>] {
        &self.kernels
    }

    /// The functions that are defined, indirect ones included, in file order.
    pub fn functions(&self) -> &[Routine<'a>] {
        &self.functions
    }

    /// The kernel with this name, with or without the `&`.
    pub fn kernel(&self, name: impl AsRef<[u8]>) -> Option<&Routine<'a>> {
        self.kernels.named(name.as_ref())
    }

    /// The function with this name, with or without the `&`.
    pub fn function(&self, name: impl AsRef<[u8]>) -> Option<&Routine<'a>> {
        self.functions.named(name.as_ref())
    }

    /// The function that a call refers to, by its definition or by a declaration. `None` if
    /// another module defines it.
    pub fn callee(&self, target: CodeOffset) -> Result<Option<&Routine<'a>>, Error> {
        Ok(self.function(self.module.executable(target)?.name()))
    }
}

fn module_storage<'a>(module: &Module<'a>, names: &mut Names<'a>) -> Result<StorageMap<'a>, Error> {
    let (mut symbols, mut declarations, mut extents) = (Vec::new(), Vec::new(), Extents::new());
    for entry in module.top_level() {
        let entry = entry?;
        let (Item::Variable(variable), at) = (entry.item(), entry.offset()) else { continue };
        let name = names.read(at, variable.name())?;
        if !variable.modifier().contains(Modifier::DEFINITION) {
            declarations.push((at, name));
            continue;
        }
        let locate = |problem| module.code.error(at.0, problem);
        let mut symbol = Symbol::new(name, SymbolScope::Module, at, variable).map_err(locate)?;
        extents.entry(symbol.segment).or_default().place(&mut symbol).map_err(locate)?;
        symbols.push(symbol);
    }
    Ok(StorageMap::new(symbols, &declarations, extents, None))
}
