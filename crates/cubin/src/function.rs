use elf_sections::{Binding, Budget, Symbol, SymbolType};
use gpubin_bytes::{Input, UntilError};

use crate::{Cubin, Error};

/// The bit of `st_other` that marks a function which the host can launch.
const ENTRY: u8 = 0x10;

/// A kernel or a device function that a cubin defines.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub(crate) symbol: Symbol<'a>,
    pub(crate) section: u32,
    name: &'a [u8],
    code: Input<'a>,
}

impl<'a> Function<'a> {
    /// Its name, mangled if the source was C++.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// Its symbol.
    pub fn symbol(&self) -> Symbol<'a> {
        self.symbol
    }

    /// Whether it is local, global or weak.
    pub fn linkage(&self) -> Binding {
        self.symbol.binding()
    }

    /// Whether the host can launch it.
    pub fn is_kernel(&self) -> bool {
        self.symbol.other() & ENTRY != 0
    }

    /// Its machine code. A kernel's is its whole section, with the callees that were placed there.
    pub fn code(&self) -> Input<'a> {
        self.code
    }
}

impl<'a> Cubin<'a> {
    /// The kernels and device functions, in the order of the symbol table. It allocates nothing.
    ///
    /// It is finished after an error. One is that their names or their code add up to far more than
    /// the file.
    pub fn functions(
        &self,
    ) -> Result<impl Iterator<Item = Result<Function<'a>, Error>> + use<'a>, Error> {
        let elf = *self.elf();
        let symbols = self.symbols()?.iter().filter(|symbol| symbol.kind() == SymbolType::FUNC);
        let mut defined = symbols.filter_map(|symbol| Some((symbol, symbol.section_index()?)));
        let mut names = elf.name_budget();
        let mut budget = Budget::shared(elf.input().len(), "the total size of the functions");
        Ok(UntilError::new(move || {
            let Some((symbol, section)) = defined.next() else { return Ok(None) };
            let (whole, name) = (elf.section(section)?.data()?, symbol.name_within(&mut names)?);
            let mut function = Function { symbol, section, name, code: whole };
            if !function.is_kernel() {
                function.code = whole.slice(symbol.value(), symbol.size(), "function")?;
            }
            budget.spend(function.code.len(), function.code.offset())?;
            Ok(Some(function))
        }))
    }
}

impl core::fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Function")
            .field("name", &gpubin_bytes::quoted(self.name))
            .field("section", &self.section)
            .field("code", &self.code)
            .finish_non_exhaustive()
    }
}
